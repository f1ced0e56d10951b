#include "cli/command.h"
#include "cli/output.h"
#include "cli/setup.h"
#include "sim/advice.h"

static int compare(const struct arguments *arguments, const struct setup *setup,
                   struct error *error) {
    const struct scenario *scenario = &setup->scenario;
    struct comparison comparison;
    if (!comparison_run(scenario, &setup->options, &comparison, error)) {
        return EXIT_BAD_INPUT;
    }
    bool all_hold = true;
    cJSON *result = setup_begin_result(setup, "run");
    json_put(result, "strategies", comparison_json(&comparison, true));
    json_put(result, "expectations",
             rules_json(scenario->rules, scenario->rule_count, comparison.summaries,
                        comparison.count, &all_hold));
    bool advises = !argument(arguments, FLAG_NO_ADVICE);
    bool shown = advice_add(scenario, &setup->options, &comparison, advises, result, error) &&
                 (!advises || advice_add_oracle(scenario, &setup->options, result, error)) &&
                 output_result(arguments, result, error);
    cJSON_Delete(result);
    comparison_free(&comparison);
    if (!shown) {
        return EXIT_BAD_INPUT;
    }
    return all_hold ? EXIT_FINE : EXIT_UNMET;
}

static int run(const struct arguments *arguments, struct error *error) {
    struct setup setup;
    int status = EXIT_BAD_INPUT;
    if (setup_read(arguments, ENGINE_HTTP, &setup, error) &&
        scenario_load_trace(&setup.scenario, error) && output_prepare(arguments, error)) {
        status = compare(arguments, &setup, error);
    }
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
    .flags = SIMULATION_FLAGS | OUTPUT_FLAGS,
    .most_operands = 1,
    .run = run,
};
