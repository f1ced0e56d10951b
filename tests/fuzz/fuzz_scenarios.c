/* A scenario file: read, and then run a little, since a value in range may still overflow the
 * model. No trace file is opened. */
#include "sim/engine/loop.h"
#include "sim/metrics/summary.h"
#include "sim/scenario/overrides.h"
#include "sim/scenario/scenario.h"
#include "tests/fuzz/input.h"

enum { ROWS_RUN = 3, JOBS_RUN = 12, PROCESSES_RUN = 4, CALLS_RUN = 3, ATTEMPTS_RUN = 20, SEED = 1 };

static void summarize(const struct scenario *scenario, size_t index, struct tally *tally) {
    struct figures figures;
    struct summary summary;
    tally_figures(tally, &figures);
    if (scenario->classes.count == 1 && tally->jobs) { /* it needs a tally for each class */
        struct scenario arm = arm_alone(scenario, index);
        stability_figures(&arm, tally, 0, &figures);
    }
    summary_init(&summary, "row", 1);
    summary_add_run(&summary, 0, tally, &figures);
    summary_finish(&summary);
    cJSON_Delete(summary_json(&summary, false));
    summary_free(&summary);
}

static void run_briefly(const struct scenario *scenario, size_t index) {
    const struct row *row = &scenario->rows[index];
    struct workload workload = *row->workload;
    workload.jobs = smaller(workload.jobs, JOBS_RUN);
    workload.processes = smaller(workload.processes, PROCESSES_RUN);
    workload.calls = smaller(workload.calls, CALLS_RUN);
    struct stack stack = row->stack;
    for (size_t level = 0; level < stack.depth; level++) {
        int64_t *attempts = &stack.layers[level].settings.max_attempts;
        *attempts = smaller(*attempts, level ? 3 : ATTEMPTS_RUN);
    }
    struct tally tally = {0};
    struct error error = {0};
    struct traffic traffic = {.workload = &workload,
                              .stack = &stack,
                              .seed = SEED,
                              .tally = &tally,
                              .endpoints = scenario->endpoints.items,
                              .endpoint_count = scenario->endpoints.count};
    struct transport *transport = memory_transport_open(scenario_servers(scenario), SEED);
    bool finished = loop_run(&traffic, 1, transport, NULL, &error);
    transport->close(transport);
    if (finished) {
        summarize(scenario, index, &tally);
    }
    tally_free(&tally);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error = {0};
    struct scenario scenario;
    cJSON *json = scenario_json_from_file(input_file(data, size), &error);
    if (json && scenario_read(json, &scenario, &error)) {
        for (size_t i = 0; i < scenario.row_count && i < ROWS_RUN; i++) {
            if (!scenario.rows[i].workload->trace_config.path) {
                run_briefly(&scenario, i);
            }
        }
        scenario_free(&scenario);
    } else {
        require_one_line(&error);
    }
    cJSON_Delete(json);
    return 0;
}
