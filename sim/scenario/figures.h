/* The numbers that describe one run. A figure's row in figures.c is all that rules, the JSON, the
 * CSV and the reports know of it. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/exchange.h"

enum { REASON_COUNT = RETRYLAB_DEADLINE + 1 };

/* In the order of the CSV, so a new one goes just before FIGURE_REPLIES. */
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
    FIGURE_LATENCY_MEAN,
    FIGURE_LATENCY_P50,
    FIGURE_LATENCY_P95,
    FIGURE_LATENCY_P99,
    FIGURE_LATENCY_MAX,
    FIGURE_COLLAPSED,
    FIGURE_COLLAPSE_BEGAN,
    FIGURE_UNUSED_TOKENS,
    FIGURE_COST,
    FIGURE_UNUSED_COST,
    FIGURE_VS_ORACLE,
    FIGURE_QUEUE_WAIT_MEAN,
    FIGURE_QUEUE_WAIT_P99,
    FIGURE_ABANDONED_WORK,
    FIGURE_RECOVERY,
    FIGURE_UNRECOVERED,
    FIGURE_HEDGES,
    FIGURE_CANCELLED,
    FIGURE_STATE,
    FIGURE_QUEUE_GROWS,
    FIGURE_UTILISATION,
    FIGURE_LONG_RUN_SUCCESS,
    FIGURE_FALLS_BEHIND,
    FIGURE_OVERDRAWS,
    FIGURE_SLOWDOWN, /* of latency, once allowances are spent; NaN if jobs are then lost */
    FIGURE_EXIT_STATUS,
    FIGURE_NEVER_SENT,

    /* Counts by cause. */
    FIGURE_REPLIES,                                   /* + enum cause */
    FIGURE_GAVE_UP = FIGURE_REPLIES + CAUSE_COUNT,    /* + enum retrylab_reason */
    FIGURE_LOST_TO = FIGURE_GAVE_UP + REASON_COUNT,   /* + enum cause */
    FIGURE_REFUSED_BY = FIGURE_LOST_TO + CAUSE_COUNT, /* + enum limit; slices are one */
    FIGURE_COUNT = FIGURE_REFUSED_BY + LIMIT_SLICE + 1,
    NO_FIGURE = FIGURE_COUNT
};

/* NaN is null. */
struct figures {
    double of[FIGURE_COUNT];
};

enum run_state { STATE_STABLE, STATE_OVERLOADED, STATE_COLLAPSED };

enum figure_unit {
    UNIT_NUMBER,
    UNIT_SHARE,
    UNIT_SECONDS,
    UNIT_RATIO,
    UNIT_RATE,
    UNIT_MONEY,
    UNIT_FLAG,
    UNIT_STATE
};

enum figure_trait {
    MORE_IS_BETTER = 1,
    HAS_SPREAD = 2,   /* a row has its `ci95` and `worst` too */
    KEPT_BY_RUN = 4,  /* so that a later result on the same seeds can be compared run by run */
    OPTIONAL = 8,     /* left out where it is null */
    COUNTS_RUNS = 16, /* 0 or 1 in a run; a row has the sum */
    SHOWS_WORST = 32, /* in place of the mean */
    NO_RULES = 64,
    ONLY_RULES = 128,
};

struct figure_spec {
    const char *path; /* in a row's JSON, a rule and a CSV */
    enum figure_unit unit;
    unsigned traits;
    const char *brief;   /* of a column, or a file name */
    const char *words;   /* inside a sentence */
    const char *heading; /* of an axis, with its unit */
};

extern const struct figure_spec figure_specs[FIGURE_REPLIES];
extern const char *const limit_keys[];

/* "latency_s.p99", "replies.ok" */
struct figure_path {
    char text[48];
};
struct figure_path figure_path(enum figure_id figure);

/* NO_FIGURE for a path that is none, or NULL. */
enum figure_id figure_at(const char *path);

static inline bool figure_is(enum figure_id figure, enum figure_trait trait) {
    return figure < FIGURE_REPLIES && figure_specs[figure].traits & trait;
}

static inline bool figure_is_latency(enum figure_id figure) {
    return figure >= FIGURE_LATENCY_MEAN && figure <= FIGURE_LATENCY_MAX;
}

void figures_clear(struct figures *figures);
