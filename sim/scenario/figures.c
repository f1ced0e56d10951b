#include "sim/scenario/figures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { OF_THE_COURSE = SHOWS_WORST | OPTIONAL | NO_RULES };

const struct figure_spec figure_specs[FIGURE_REPLIES] = {
    [FIGURE_JOBS] = {"jobs", UNIT_NUMBER, HAS_SPREAD, "jobs"},
    [FIGURE_SUCCEEDED] = {"succeeded", UNIT_NUMBER, HAS_SPREAD | MORE_IS_BETTER, "succeeded"},
    [FIGURE_ATTEMPTS] = {"attempts", UNIT_NUMBER, HAS_SPREAD, "attempts"},
    [FIGURE_SUCCESS_RATE] = {"success_rate", UNIT_SHARE, HAS_SPREAD | KEPT_BY_RUN | MORE_IS_BETTER,
                             "success", "success", "Success rate"},
    [FIGURE_WASTED_CALLS] = {"wasted_calls", UNIT_NUMBER, HAS_SPREAD | KEPT_BY_RUN, "wasted",
                             "wasted calls", "Wasted calls"},
    [FIGURE_AMPLIFICATION] = {"amplification", UNIT_RATIO, HAS_SPREAD, "amplif.", "calls a job"},
    [FIGURE_MAKESPAN] = {"makespan_s", UNIT_SECONDS, HAS_SPREAD | KEPT_BY_RUN, "makespan",
                         "makespan", "Makespan (seconds)"},
    [FIGURE_GOODPUT] = {"goodput_per_s", UNIT_RATE, HAS_SPREAD | MORE_IS_BETTER, "goodput",
                        "goodput", "Goodput (jobs a second)"},
    [FIGURE_DISCARDED_TOKENS] = {"discarded_output_tokens", UNIT_NUMBER, HAS_SPREAD, "discarded"},
    [FIGURE_LATENCY_MEAN] = {"latency_s.mean", UNIT_SECONDS, HAS_SPREAD, "mean"},
    [FIGURE_LATENCY_P50] = {"latency_s.p50", UNIT_SECONDS, HAS_SPREAD, "p50"},
    [FIGURE_LATENCY_P95] = {"latency_s.p95", UNIT_SECONDS, HAS_SPREAD, "p95"},
    [FIGURE_LATENCY_P99] = {"latency_s.p99", UNIT_SECONDS, HAS_SPREAD | KEPT_BY_RUN, "p99",
                            "p99 latency", "p99 latency (seconds)"},
    [FIGURE_LATENCY_MAX] = {"latency_s.max", UNIT_SECONDS, HAS_SPREAD, "max"},
    [FIGURE_COLLAPSED] = {"collapsed_runs", UNIT_NUMBER, COUNTS_RUNS, "collapses",
                          "runs that collapsed"},
    [FIGURE_COLLAPSE_BEGAN] = {"collapse_began_s", UNIT_SECONDS,
                               SHOWS_WORST | MORE_IS_BETTER | NO_RULES},
    [FIGURE_UNUSED_TOKENS] = {"unused_tokens", UNIT_NUMBER, HAS_SPREAD, "unused tokens"},
    [FIGURE_COST] = {"cost", UNIT_MONEY, HAS_SPREAD | KEPT_BY_RUN, "cost", "cost", "Cost"},
    [FIGURE_UNUSED_COST] = {"unused_cost", UNIT_MONEY, HAS_SPREAD, "unused cost"},
    [FIGURE_VS_ORACLE] = {"makespan_vs_oracle", UNIT_RATIO, OPTIONAL | NO_RULES, "/oracle"},
    [FIGURE_QUEUE_WAIT_MEAN] = {"queue_wait_s.mean", UNIT_SECONDS, HAS_SPREAD | OPTIONAL, "queued"},
    [FIGURE_QUEUE_WAIT_P99] = {"queue_wait_s.p99", UNIT_SECONDS, HAS_SPREAD | OPTIONAL,
                               "queued p99", "p99 time in the queue"},
    [FIGURE_ABANDONED_WORK] = {"abandoned_work_share", UNIT_SHARE, HAS_SPREAD | OPTIONAL,
                               "for nobody", "work done for nobody"},
    [FIGURE_RECOVERY] = {"recovery_s", UNIT_SECONDS, HAS_SPREAD | OPTIONAL, "recovery",
                         "time to recover"},
    [FIGURE_UNRECOVERED] = {"unrecovered_runs", UNIT_NUMBER, COUNTS_RUNS | OPTIONAL, "unrecovered",
                            "runs that never recovered"},
    [FIGURE_HEDGES] = {"hedges", UNIT_NUMBER, HAS_SPREAD | OPTIONAL, "hedges"},
    [FIGURE_CANCELLED] = {"cancelled_calls", UNIT_NUMBER, HAS_SPREAD | OPTIONAL, "cancelled"},
    [FIGURE_STATE] = {"state", UNIT_STATE, OF_THE_COURSE},
    [FIGURE_QUEUE_GROWS] = {"queue_grows", UNIT_FLAG, OF_THE_COURSE},
    [FIGURE_UTILISATION] = {"long_run.utilisation", UNIT_RATIO, OF_THE_COURSE},
    [FIGURE_LONG_RUN_SUCCESS] = {"long_run.success_rate", UNIT_SHARE,
                                 OF_THE_COURSE | MORE_IS_BETTER, "long run",
                                 "success in the long run"},
    [FIGURE_FALLS_BEHIND] = {"long_run.falls_behind", UNIT_FLAG, OF_THE_COURSE},
    [FIGURE_OVERDRAWS] = {"long_run.overdraws", UNIT_FLAG, OF_THE_COURSE},
    [FIGURE_SLOWDOWN] = {"long_run.slowdown", UNIT_RATIO, ONLY_RULES | NO_RULES},
    [FIGURE_EXIT_STATUS] = {"exit_status", UNIT_NUMBER, ONLY_RULES},
    [FIGURE_NEVER_SENT] = {"never_sent", UNIT_NUMBER, OPTIONAL, "never sent"},
};

static const char *const reason_names[REASON_COUNT] = {
    [RETRYLAB_MAX_ATTEMPTS] = "max_attempts",   [RETRYLAB_MAX_ELAPSED] = "max_elapsed",
    [RETRYLAB_NOT_RETRYABLE] = "not_retryable", [RETRYLAB_HINT_TOO_LONG] = "hint_too_long",
    [RETRYLAB_RETRY_BUDGET] = "retry_budget",   [RETRYLAB_REFUSED_LOCALLY] = "refused_locally",
    [RETRYLAB_DEADLINE] = "deadline",
};

const char *const limit_keys[] = {"rpm", "tpm", "itpm", "otpm", "rpd", "tpd", "enforce_per", NULL};

struct figure_path figure_path(enum figure_id figure) {
    static const struct {
        enum figure_id first;
        const char *name;
        const char *const *keys;
    } groups[] = {{FIGURE_REFUSED_BY, "refused_by", limit_keys},
                  {FIGURE_LOST_TO, "lost_to", cause_names},
                  {FIGURE_GAVE_UP, "gave_up", reason_names},
                  {FIGURE_REPLIES, "replies", cause_names}};
    struct figure_path path;
    if (figure < FIGURE_REPLIES) {
        snprintf(path.text, sizeof path.text, "%s", figure_specs[figure].path);
        return path;
    }
    size_t i = 0;
    while (figure < groups[i].first) {
        i++;
    }
    snprintf(path.text, sizeof path.text, "%s.%s", groups[i].name,
             groups[i].keys[figure - groups[i].first]);
    return path;
}

enum figure_id figure_at(const char *path) {
    enum figure_id figure = 0;
    while (figure < FIGURE_COUNT && (!path || strcmp(figure_path(figure).text, path) != 0)) {
        figure++;
    }
    return figure;
}

void figures_clear(struct figures *figures) {
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        figures->of[figure] = NAN;
    }
}
