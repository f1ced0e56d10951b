#include "commands/cli/command.h"
#include "commands/cli/if_retried.h"
#include "commands/cli/output.h"
#include "commands/cli/progress.h"
#include "commands/cli/real_time.h"
#include "commands/cli/result.h"
#include "commands/study/advice.h"
#include "commands/study/bottleneck.h"
#include "commands/study/queue_cures.h"
#include "common/platform/waiting.h"
#include "sim/metrics/expectations.h"

/* About two seconds of HTTP on one core. So many tokens take as long as one more small request. */
#define MOST_HTTP_REQUESTS 30000
#define INPUT_TOKENS_A_REQUEST 2000.0
#define STREAMED_TOKENS_A_REQUEST 20.0

static bool compare_bound(const struct study *study, const void *context, cJSON *into,
                          struct error *error) {
    (void)context;
    struct run_options options = {ENGINE_MEMORY, study->options.seed, study->options.parallel};
    struct comparison comparison;
    if (!comparison_run(study->base, &options, &comparison, error)) {
        return false;
    }
    json_put(into, "strategies", comparison_json(&comparison, false));
    comparison_free(&comparison);
    return true;
}

static void add_never_sent(const struct comparison *comparison, const cJSON *rows) {
    for (size_t i = 0; i < comparison->count; i++) {
        const struct summary *summary = &comparison->summaries[i];
        if (summary->is_observed) {
            json_put(cJSON_GetArrayItem(rows, (int)i), "never_sent",
                     json_figure(summary->mean.of[FIGURE_NEVER_SENT]));
        }
    }
}

static int compare(const struct arguments *arguments, const struct setup *setup,
                   struct error *error) {
    const struct scenario *scenario = &setup->scenario;
    struct comparison comparison;
    if (!comparison_run(scenario, &setup->options, &comparison, error)) {
        return interrupted() ? EXIT_INTERRUPTED : EXIT_BAD_INPUT;
    }
    bool all_hold = true;
    bool whole = !comparison.unfinished_jobs;
    cJSON *result = result_begin(arguments, setup, "run");
    result_add_real_time(&setup->options, &comparison, result);
    json_put(result, "strategies", comparison_json(&comparison, true));
    add_never_sent(&comparison, json_get(result, "strategies"));
    json_put(result, "expectations",
             rules_json(scenario->rules, whole ? scenario->rule_count : 0, comparison.summaries,
                        comparison.count, &all_hold));
    /* The model knows nothing of a target's limits. */
    bool advises = !argument(arguments, FLAG_NO_ADVICE) && !setup->options.target && whole &&
                   !scenario->classes.count;
    if (advises) {
        advice_add_oversize(scenario, setup->options.seed, result);
        queue_cures_add(scenario, &setup->options, &comparison, json_get(result, "strategies"));
        bottlenecks_add(scenario, &setup->options, &comparison, json_get(result, "strategies"));
    }
    if (whole) {
        advice_add(scenario, &setup->options, &comparison, advises, result);
    }
    if (advises) {
        advice_add_oracle(scenario, &setup->options, result);
    }
    bool shown = (!whole || setup->options.target ||
                  result_add_if_retried(&(struct study){setup->json, scenario, setup->options},
                                        compare_bound, NULL, result, error)) &&
                 output_result(arguments, result, error);
    cJSON_Delete(result);
    comparison_free(&comparison);
    return shown && (!whole || interrupted()) ? EXIT_INTERRUPTED : exit_status_for(shown, all_hold);
}

/* Counts them in memory, unless the jobs alone are too many. */
static bool sends_at_most(const struct setup *setup, double most_requests) {
    const struct scenario *scenario = &setup->scenario;
    double requests = 0;
    for (size_t i = 0; i < scenario->row_count; i++) {
        requests += (double)(scenario->rows[i].workload->jobs * scenario->runs);
    }
    struct run_options options = {ENGINE_MEMORY, setup->options.seed, setup->options.parallel};
    struct comparison trial;
    struct error reported_later;
    if (requests > most_requests || !comparison_run(scenario, &options, &trial, &reported_later)) {
        return false;
    }
    requests = 0;
    for (size_t i = 0; i < trial.count; i++) {
        const struct workload *workload = scenario->rows[i].workload;
        struct request request = {0};
        workload_request(workload, options.seed, 0, &request);
        double weight = 1 + (double)request.input_tokens / INPUT_TOKENS_A_REQUEST +
                        (double)request.output_tokens /
                            (workload->stream ? STREAMED_TOKENS_A_REQUEST : INPUT_TOKENS_A_REQUEST);
        requests += trial.summaries[i].mean.of[FIGURE_ATTEMPTS] * (double)scenario->runs * weight;
    }
    comparison_free(&trial);
    return requests <= most_requests;
}

/* Both engines give the same figures, so real HTTP is for what it does in a moment, and for the
 * built-in scenarios as they come. */
static void choose_engine(const struct arguments *arguments, struct setup *setup) {
    if (!argument(arguments, FLAG_ENGINE) && setup->options.engine == ENGINE_HTTP &&
        !setup->is_as_built_in && !sends_at_most(setup, MOST_HTTP_REQUESTS)) {
        setup->options.engine = ENGINE_MEMORY;
    }
}

static int run(const struct arguments *arguments, struct error *error) {
    struct setup setup;
    struct real_time real_time = {0};
    int status = EXIT_BAD_INPUT;
    if (setup_read(arguments,
                   &(struct setup_defaults){.engine = argument(arguments, FLAG_URL) ? ENGINE_LIVE
                                                                                    : ENGINE_HTTP},
                   &setup, error) &&
        scenario_load_traces(&setup.scenario, error) && output_prepare(arguments, error) &&
        real_time_prepare(arguments, &setup, &real_time, error)) {
        progress_show(0, 0);
        choose_engine(arguments, &setup);
        status = compare(arguments, &setup, error);
        progress_clear();
    }
    real_time_free(&real_time);
    setup_free(&setup);
    return status;
}

const struct command run_command = {
    .name = "run",
    .usage = "[SCENARIO] [OPTION]...",
    .summary = "Compare retry strategies against the mock provider",
    .details = "SCENARIO is a file or a built-in name (see `retrylab list`). Without one, --rpm,\n"
               "--tpm, --rate and --trace start from the empty scenario; otherwise `batch` is used."
               "\n\n"
               "  retrylab run --rpm 500 --jobs 3000 --out out\n"
               "  retrylab run outage-503 -s sdk-default -s full-jitter\n"
               "  retrylab run -s full-jitter-shared --expect 'success_rate>=0.99'\n",
    .flags = SIMULATION_FLAGS | REAL_TIME_FLAGS | OUTPUT_FLAGS,
    .most_operands = 1,
    .run = run,
};
