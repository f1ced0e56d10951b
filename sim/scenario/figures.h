/* The numbers that describe one run, by the names that results and rules use. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/exchange.h"

enum { REASON_COUNT = RETRYLAB_DEADLINE + 1 };

enum figure_id {
    FIGURE_JOBS,
    FIGURE_SUCCEEDED,
    FIGURE_ATTEMPTS,
    FIGURE_SUCCESS_RATE,
    FIGURE_WASTED_CALLS,
    FIGURE_AMPLIFICATION,
    FIGURE_MAKESPAN,
    FIGURE_GOODPUT,
    FIGURE_DISCARDED_TOKENS,
    FIGURE_UNUSED_TOKENS,
    FIGURE_COST,
    FIGURE_UNUSED_COST,
    FIGURE_LATENCY_MEAN,
    FIGURE_LATENCY_P50,
    FIGURE_LATENCY_P95,
    FIGURE_LATENCY_P99,
    FIGURE_LATENCY_MAX,
    FIGURE_REPLIES, /* + enum cause; the figures before it have intervals */
    FIGURE_GAVE_UP = FIGURE_REPLIES + CAUSE_COUNT,    /* + enum retrylab_reason */
    FIGURE_LOST_TO = FIGURE_GAVE_UP + REASON_COUNT,   /* + enum cause */
    FIGURE_REFUSED_BY = FIGURE_LOST_TO + CAUSE_COUNT, /* + enum limit; slices are one */
    FIGURE_COLLAPSED = FIGURE_REFUSED_BY + LIMIT_SLICE + 1,
    FIGURE_EXIT_STATUS, /* this and the next: only of a real program */
    FIGURE_NEVER_SENT,
    FIGURE_CANCELLED, /* this and the next six are null where they do not apply */
    FIGURE_HEDGES,
    FIGURE_QUEUE_WAIT_MEAN,
    FIGURE_QUEUE_WAIT_P99,
    FIGURE_ABANDONED_WORK,
    FIGURE_RECOVERY,
    FIGURE_UNRECOVERED,
    FIGURE_COLLAPSE_BEGAN,
    FIGURE_COUNT
};

/* NaN is null. */
struct figures {
    double of[FIGURE_COUNT];
};

/* "latency_s" and "p99"; `group` is NULL for a figure at the top of a row. */
struct figure_name {
    const char *group;
    const char *key;
};

struct figure_name figure_name(enum figure_id figure);

/* "latency_s.p99" */
void figure_path(enum figure_id figure, struct text *out);

bool figure_more_is_better(enum figure_id figure);
