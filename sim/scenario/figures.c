#include "sim/scenario/figures.h"

static const char *const reason_names[REASON_COUNT] = {
    [RETRYLAB_MAX_ATTEMPTS] = "max_attempts",   [RETRYLAB_MAX_ELAPSED] = "max_elapsed",
    [RETRYLAB_NOT_RETRYABLE] = "not_retryable", [RETRYLAB_HINT_TOO_LONG] = "hint_too_long",
    [RETRYLAB_RETRY_BUDGET] = "retry_budget",   [RETRYLAB_REFUSED_LOCALLY] = "refused_locally",
    [RETRYLAB_DEADLINE] = "deadline",
};

static const struct figure_name names[FIGURE_COUNT] = {
    [FIGURE_JOBS] = {NULL, "jobs"},
    [FIGURE_SUCCEEDED] = {NULL, "succeeded"},
    [FIGURE_ATTEMPTS] = {NULL, "attempts"},
    [FIGURE_SUCCESS_RATE] = {NULL, "success_rate"},
    [FIGURE_WASTED_CALLS] = {NULL, "wasted_calls"},
    [FIGURE_AMPLIFICATION] = {NULL, "amplification"},
    [FIGURE_MAKESPAN] = {NULL, "makespan_s"},
    [FIGURE_GOODPUT] = {NULL, "goodput_per_s"},
    [FIGURE_DISCARDED_TOKENS] = {NULL, "discarded_output_tokens"},
    [FIGURE_UNUSED_TOKENS] = {NULL, "unused_tokens"},
    [FIGURE_COST] = {NULL, "cost"},
    [FIGURE_UNUSED_COST] = {NULL, "unused_cost"},
    [FIGURE_LATENCY_MEAN] = {"latency_s", "mean"},
    [FIGURE_LATENCY_P50] = {"latency_s", "p50"},
    [FIGURE_LATENCY_P95] = {"latency_s", "p95"},
    [FIGURE_LATENCY_P99] = {"latency_s", "p99"},
    [FIGURE_LATENCY_MAX] = {"latency_s", "max"},
    [FIGURE_REFUSED_BY + LIMIT_RPM] = {"refused_by", "rpm"},
    [FIGURE_REFUSED_BY + LIMIT_TPM] = {"refused_by", "tpm"},
    [FIGURE_REFUSED_BY + LIMIT_ITPM] = {"refused_by", "itpm"},
    [FIGURE_REFUSED_BY + LIMIT_OTPM] = {"refused_by", "otpm"},
    [FIGURE_REFUSED_BY + LIMIT_RPD] = {"refused_by", "rpd"},
    [FIGURE_REFUSED_BY + LIMIT_TPD] = {"refused_by", "tpd"},
    [FIGURE_REFUSED_BY + LIMIT_SLICE] = {"refused_by", "enforce_per"},
    [FIGURE_COLLAPSED] = {NULL, "collapsed_runs"},
    [FIGURE_EXIT_STATUS] = {NULL, "exit_status"},
    [FIGURE_NEVER_SENT] = {NULL, "never_sent"},
    [FIGURE_CANCELLED] = {NULL, "cancelled_calls"},
    [FIGURE_HEDGES] = {NULL, "hedges"},
    [FIGURE_QUEUE_WAIT_MEAN] = {"queue_wait_s", "mean"},
    [FIGURE_QUEUE_WAIT_P99] = {"queue_wait_s", "p99"},
    [FIGURE_ABANDONED_WORK] = {NULL, "abandoned_work_share"},
    [FIGURE_RECOVERY] = {NULL, "recovery_s"},
    [FIGURE_UNRECOVERED] = {NULL, "unrecovered_runs"},
    [FIGURE_COLLAPSE_BEGAN] = {NULL, "collapse_began_s"},
};

struct figure_name figure_name(enum figure_id figure) {
    if (names[figure].key) {
        return names[figure];
    }
    if (figure < FIGURE_GAVE_UP) {
        return (struct figure_name){"replies", cause_names[figure - FIGURE_REPLIES]};
    }
    if (figure < FIGURE_LOST_TO) {
        return (struct figure_name){"gave_up", reason_names[figure - FIGURE_GAVE_UP]};
    }
    return (struct figure_name){"lost_to", cause_names[figure - FIGURE_LOST_TO]};
}

void figure_path(enum figure_id figure, struct text *out) {
    struct figure_name name = figure_name(figure);
    text_printf(out, "%s%s%s", name.group ? name.group : "", name.group ? "." : "", name.key);
}

bool figure_more_is_better(enum figure_id figure) {
    return figure == FIGURE_SUCCEEDED || figure == FIGURE_SUCCESS_RATE ||
           figure == FIGURE_GOODPUT || figure == FIGURE_COLLAPSE_BEGAN;
}
