#include "tests/unit/support_script.h"

#include <math.h>

enum { RUNS = 100 };

static void check_case(const struct script_case *expected) {
    struct scenario scenario;
    struct comparison comparison;
    const char *quote = *expected->strategy == '{' ? "" : "'";
    read_scenario(&scenario,
                  "{'server': {'latency': 0, 'reject_latency': 0, 'script': [%s]%s%s}, 'runs': %d,"
                  " 'workload': {'jobs': 1, 'stream': true}, 'strategies': [%s%s%s]}",
                  expected->script, expected->server ? ", " : "",
                  expected->server ? expected->server : "", RUNS, quote, expected->strategy, quote);
    simulate(&scenario, ENGINE_MEMORY, 1, &comparison);
    double least_s = INFINITY;
    double most_s = 0;
    for (size_t run = 0; run < RUNS; run++) {
        least_s = fmin(least_s, comparison.summaries[0].runs[run].of[FIGURE_MAKESPAN]);
        most_s = fmax(most_s, comparison.summaries[0].runs[run].of[FIGURE_MAKESPAN]);
    }
    double attempts = comparison.summaries[0].mean.of[FIGURE_ATTEMPTS];
    double slack_s = 0.4 * (expected->most_s - expected->least_s);
    if (attempts != expected->attempts || least_s < expected->least_s - 1e-5 ||
        least_s > expected->least_s + slack_s + 1e-5 || most_s > expected->most_s + 1e-5 ||
        most_s < expected->most_s - slack_s - 1e-5) {
        fail_msg("%s on %s: %g attempts in %g to %g s, not %d in %g to %g s", expected->strategy,
                 expected->script, attempts, least_s, most_s, expected->attempts, expected->least_s,
                 expected->most_s);
    }
    comparison_free(&comparison);
    scenario_free(&scenario);
}

void check_script_cases(const struct script_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        check_case(&cases[i]);
    }
}
