/* What results of every kind share. An unknown number is NaN, and an unknown string NULL. The
 * scenario, and values of its keys, stay JSON. */
#pragma once

#include "reports/result/row.h"
#include "reports/text/columns.h"

/* Worst first, as reports list them. */
enum direction { WORSE, UNDECIDED, BETTER, CHANGED, ADDED, REMOVED, UNCHANGED };
extern const char *const DIRECTION_NAMES[];

struct result {
    const cJSON *json; /* To be saved as it is. */
    const char *command;
    const char *origin;
    const char *engine; /* NULL for a journal. */
    const char *seed;
    const char *program;
    double runs;
    double speed;
    bool partial;
    const cJSON *scenario;
    bool has_classes;
    bool is_steady;     /* Jobs come at a steady rate, so that a makespan says only for how long. */
    const cJSON *rules; /* Those of a search. */
    const char *searched_key; /* By a plan. */
    struct lines names;       /* Of the strategies that it compares. */
    struct result_rows rows;
    struct expectations expectations;
    const cJSON *changes; /* Since a baseline, or NULL. */
    const void *details;  /* The kind's own struct, such as a `struct swept`. */
};

/* All but `details`, which the kind's decoder then adds. */
struct result decode_result(struct decoder *decoder, const cJSON *json);

/* The `server` or `workload` of each item of a scenario's list in turn, or its only one; NULL past
 * the last. */
cJSON *part_at(const cJSON *scenario, const char *list, const char *key, int index);

/* "batch: engine memory, seed 1, 5 runs" */
void describe_run(const struct result *result, struct text *out);

/* A label for each of a result's names that is short, printable and unlike the others. */
struct roster {
    size_t count;
    struct lines labels;
    /* Some name could not be shown as it is, so every label starts with its place: "#2 ". */
    bool numbered;
};

struct roster roster_make(const struct result *result, size_t label_columns);

/* The colour of strategy `index` in every chart and table, as "#rrggbb". */
const char *strategy_colour(size_t index);
enum { COLOUR_COUNT = 9 };
