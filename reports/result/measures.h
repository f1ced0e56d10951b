/* The figures of a row. MEASURES is the only place in reports/ that spells their JSON keys. */
#pragma once

#include "reports/text/figures.h"

#include <stdbool.h>

/* Sweeps and plans tabulate those up to MAKESPAN, in this order. */
enum measure_id {
    SUCCESS,
    GOODPUT,
    P99,
    WASTED,
    MAKESPAN,
    P50,
    P95,
    MEAN_LATENCY,
    MAX_LATENCY,
    JOBS,
    SUCCEEDED,
    ATTEMPTS,
    AMPLIFICATION,
    DISCARDED_TOKENS,
    UNUSED_TOKENS,
    COST,
    UNUSED_COST,
    COLLAPSES,
    COLLAPSE_BEGAN,
    LONG_RUN_SUCCESS,
    MAKESPAN_VS_ORACLE,
    QUEUE_WAIT,
    QUEUE_WAIT_P99,
    ABANDONED_WORK,
    RECOVERY,
    UNRECOVERED,
    HEDGES,
    CANCELLED,
    MEASURE_COUNT,
    NO_MEASURE = MEASURE_COUNT,
};

struct measure {
    const char *path; /* In a row's JSON, and in the heading of a CSV. */
    struct figure (*format)(double value);
    const char *brief;   /* For a column, or a file name. */
    const char *words;   /* Inside a sentence. */
    const char *heading; /* Of an axis, with its unit. */
    bool more_is_better;
    const char *flat_key; /* In a summary, if that differs from `path`. */
};

extern const struct measure MEASURES[MEASURE_COUNT];

/* NO_MEASURE unless `path` is that of a measure which sentences can name. */
enum measure_id measure_at(const char *path);

/* The key in a summary, which has no nested objects. */
const char *summary_key(enum measure_id id);
