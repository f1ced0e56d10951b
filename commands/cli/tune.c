#include "commands/search/tuning.h"

#include "commands/cli/command.h"
#include "commands/cli/output.h"
#include "commands/cli/setup.h"
#include "commands/search/candidates.h"

#define DEFAULT_RULE "success_rate>=0.99"

static bool any_meets(const cJSON *result) {
    const cJSON *candidate;
    cJSON_ArrayForEach (candidate, json_get(result, "candidates")) {
        if (cJSON_IsTrue(json_get(candidate, "meets"))) {
            return true;
        }
    }
    return false;
}

static int work(const struct arguments *arguments, const struct setup *setup,
                const struct study *study, struct error *error) {
    cJSON *result = result_begin(arguments, setup, "tune");
    bool shown = tune_check(study, error) && output_prepare(arguments, error) &&
                 tune_run(study, !argument(arguments, FLAG_NO_ADVICE), result, error) &&
                 output_result(arguments, result, error);
    bool is_met = cJSON_IsObject(json_get(result, "winner")) ||
                  (cJSON_IsTrue(json_get(result, "no_trouble")) && any_meets(result));
    cJSON_Delete(result);
    return exit_status_for(shown, is_met);
}

static int run(const struct arguments *arguments, struct error *error) {
    return setup_and_work(arguments,
                          &(struct setup_defaults){ENGINE_MEMORY, TUNED_STRATEGIES, DEFAULT_RULE},
                          work, error);
}

const struct command tune_command = {
    .name = "tune",
    .usage = "[SCENARIO] [--expect RULE]... [OPTION]...",
    .summary = "Find the retry settings that meet your rules with the fewest wasted calls",
    .details =
        "It varies attempts, backoff, cap and concurrency, and timeouts, hedging and routes where\n"
        "they matter. It confirms each answer on fresh seeds.\n"
        "Without a rule, it asks for '" DEFAULT_RULE "'. -s limits the strategies searched.\n\n"
        "  retrylab tune outage-503 --expect 'success_rate>=0.999' --expect 'latency_s.p99<=60'\n",
    .flags = SIMULATION_FLAGS | OUTPUT_FLAGS,
    .most_operands = 1,
    .run = run,
};
