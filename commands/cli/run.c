#include "commands/cli/command.h"
#include "commands/cli/output.h"
#include "commands/cli/progress.h"
#include "commands/cli/real_time.h"
#include "commands/cli/setup.h"
#include "commands/study/advice.h"
#include "common/platform/waiting.h"
#include "sim/metrics/expectations.h"

static bool compare_bound(const struct study *study, const void *context, cJSON *into,
                          struct error *error) {
    (void)context;
    struct study beside = study_in_memory(study);
    struct what_if bound;
    bool ran = what_if(&beside, (struct question){.arm = ALL_ARMS}, &bound, error);
    json_put(into, "strategies", comparison_json(&bound.comparison, false));
    what_if_free(&bound);
    return ran;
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
    json_put(result, "expectations",
             rules_json(scenario->rules, whole ? scenario->rule_count : 0, comparison.summaries,
                        comparison.count, &all_hold));
    struct study study = {setup->json, scenario, setup->options};
    if (whole) { /* the model knows nothing of a target's limits */
        advice_add(&study, &comparison,
                   !argument(arguments, FLAG_NO_ADVICE) && !setup->options.target, result);
    }
    bool shown = (!whole || setup->options.target ||
                  result_add_if_retried(&study, compare_bound, NULL, result, error)) &&
                 output_result(arguments, result, error);
    cJSON_Delete(result);
    comparison_free(&comparison);
    return shown && (!whole || interrupted()) ? EXIT_INTERRUPTED : exit_status_for(shown, all_hold);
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
        /* Both give the same figures, so real HTTP is for show: the built-in scenarios as they
         * come. */
        if (!argument(arguments, FLAG_ENGINE) && setup.options.engine == ENGINE_HTTP &&
            !setup.is_as_built_in) {
            setup.options.engine = ENGINE_MEMORY;
        }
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
