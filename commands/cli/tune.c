#include "commands/cli/command.h"
#include "commands/search/tuning.h"

#define DEFAULT_RULE "success_rate>=0.99"

static int work(const struct arguments *arguments, struct setup *setup, struct error *error) {
    const struct study *study = &setup->study;
    cJSON *result = result_begin(arguments, setup);
    bool shown = tune_check(study, error) && output_prepare(arguments, error);
    if (shown) {
        tune_run(study, !argument(arguments, FLAG_NO_ADVICE), result);
        shown = output_result(arguments, result, error);
    }
    bool is_met = cJSON_IsObject(json_get(result, "winner"));
    bool has_no_trouble = cJSON_IsTrue(json_get(result, "no_trouble"));
    JSON_EACH (candidate, json_get(result, "candidates")) {
        is_met |= has_no_trouble && cJSON_IsTrue(json_get(candidate, "meets"));
    }
    cJSON_Delete(result);
    return exit_status_for(shown, is_met);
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
    .work = work,
    .makes_many_runs = true,
    .strategies = TUNED_STRATEGIES,
    .rule = DEFAULT_RULE,
};
