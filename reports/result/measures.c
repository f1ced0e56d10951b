#include "reports/result/measures.h"

#include <string.h>

const struct measure MEASURES[MEASURE_COUNT] = {
    [SUCCESS] = {"success_rate", figure_percent, "success", "success", "Success rate", true},
    [GOODPUT] = {"goodput_per_s", figure_rate, "goodput", "goodput", "Goodput (jobs a second)",
                 true},
    [P99] = {"latency_s.p99", figure_seconds, "p99", "p99 latency", "p99 latency (seconds)",
             .flat_key = "p99_s"},
    [WASTED] = {"wasted_calls", figure_count, "wasted", "wasted calls", "Wasted calls"},
    [MAKESPAN] = {"makespan_s", figure_seconds, "makespan", "makespan", "Makespan (seconds)"},
    [P50] = {"latency_s.p50", figure_seconds, "p50"},
    [P95] = {"latency_s.p95", figure_seconds, "p95"},
    [MEAN_LATENCY] = {"latency_s.mean", figure_seconds},
    [MAX_LATENCY] = {"latency_s.max", figure_seconds},
    [JOBS] = {"jobs", figure_count},
    [SUCCEEDED] = {"succeeded", figure_count},
    [ATTEMPTS] = {"attempts", figure_count},
    [AMPLIFICATION] = {"amplification", figure_ratio, "amplif.", "calls a job"},
    [DISCARDED_TOKENS] = {"discarded_output_tokens", figure_count},
    [UNUSED_TOKENS] = {"unused_tokens", figure_count, "unused tokens"},
    [COST] = {"cost", figure_money, "cost", "cost", "Cost"},
    [UNUSED_COST] = {"unused_cost", figure_money, "unused cost"},
    [COLLAPSES] = {"collapsed_runs", figure_count, .words = "runs that collapsed"},
    [COLLAPSE_BEGAN] = {"collapse_began_s", figure_seconds},
    [LONG_RUN_SUCCESS] = {"long_run.success_rate", figure_percent,
                          .words = "success in the long run", .more_is_better = true},
    [MAKESPAN_VS_ORACLE] = {"makespan_vs_oracle", figure_ratio, "/oracle"},
    [QUEUE_WAIT] = {"queue_wait_s.mean", figure_seconds, "queued"},
    [QUEUE_WAIT_P99] = {"queue_wait_s.p99", figure_seconds, "queued p99", "p99 time in the queue"},
    [ABANDONED_WORK] = {"abandoned_work_share", figure_percent, "for nobody",
                        "work done for nobody"},
    [RECOVERY] = {"recovery_s", figure_seconds, "recovery", "time to recover"},
    [UNRECOVERED] = {"unrecovered_runs", figure_count, .words = "runs that never recovered"},
    [HEDGES] = {"hedges", figure_count, "hedges"},
    [CANCELLED] = {"cancelled_calls", figure_count, "cancelled"},
};

enum measure_id measure_at(const char *path) {
    for (enum measure_id id = 0; path && id < MEASURE_COUNT; id++) {
        if (MEASURES[id].words && strcmp(MEASURES[id].path, path) == 0) {
            return id;
        }
    }
    return NO_MEASURE;
}

const char *summary_key(enum measure_id id) {
    return MEASURES[id].flat_key ? MEASURES[id].flat_key : MEASURES[id].path;
}
