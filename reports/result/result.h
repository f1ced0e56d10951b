/* What results of every kind share. An unknown number is NaN, and an unknown string NULL. The
 * scenario, and values of its keys, stay JSON. */
#pragma once

#include "reports/result/row.h"
#include "reports/text/columns.h"

/* Worst first, as reports list them. */
enum direction { WORSE, UNDECIDED, BETTER, CHANGED, ADDED, REMOVED, UNCHANGED };
extern const char *const DIRECTION_NAMES[];

struct change {
    const char *name; /* Of the row, check or answer, or "". */
    enum direction direction;
    const cJSON *point; /* The values of a sweep's keys, or NULL. */
    const char *figure;
    const cJSON *before;
    const cJSON *after;
};

/* Since a baseline. */
struct changes {
    bool exists;
    bool regressed;
    const struct change *items;
    size_t count;
    LIST_OF(const char *) notes;
};

struct result {
    const cJSON *json; /* To be saved as it is. */
    const char *command;
    const char *origin;
    const char *engine; /* NULL for a journal. */
    const char *seed;
    const char *program;
    const char *reproduce;
    double runs;
    double speed;
    bool partial;
    const cJSON *scenario;
    const cJSON *trace; /* What was read from a log. */
    bool has_classes;
    double rpm;
    double tpm;
    const cJSON *rules;                /* Those of a search. */
    const char *searched_key;          /* By a plan. */
    LIST_OF(const char *) varied_keys; /* By a sweep. */
    struct lines names;                /* Of the strategies that it compares. */
    struct result_rows rows;
    struct expectations expectations;
    struct changes changes;
    const void *details; /* The kind's own struct, such as a `struct swept`. */
};

/* All but `details`, which the kind's decoder then adds. */
struct result decode_result(struct decoder *decoder, const cJSON *json);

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
