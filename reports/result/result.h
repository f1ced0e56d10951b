/* What results of every kind share. An unknown number is NaN, and an unknown string NULL. The
 * scenario, and values of its keys, stay JSON. */
#pragma once

#include "reports/result/decoder.h"
#include "reports/text/printable.h"
#include "reports/text/wording.h"
#include "sim/scenario/rule.h"

/* The main figures of something that has no row, such as a value that a search tried. */
struct row_summary {
    double success_rate;
    double p99_s;
    double wasted_calls;
    double makespan_s;
};

enum series {
    SERIES_SENT,
    SERIES_SERVED,
    SERIES_REFUSED,
    SERIES_FAILED,
    SERIES_TOKENS,
    SERIES_CANCELLED,
    SERIES_COUNT
};
extern const char *const SERIES_KEYS[SERIES_COUNT];

/* Requests and tokens in each bin of one run. */
struct shown_timeline {
    double run;
    double bin_s;
    LIST_OF(double) series[SERIES_COUNT];
    LIST_OF(double) queue_wait_s;
};

/* A row's calls to one endpoint, in a run. */
struct endpoint_share {
    const char *name;
    double attempts;
    double cancelled_calls;
    double cost;
    const cJSON *replies;
    struct shown_timeline timeline;
};

/* How one strategy, or one class of traffic, did over the runs. */
struct result_row {
    const char *name;
    const char *class;      /* NULL without classes. */
    const char *arm;        /* The strategy that was tried; without classes, its name. */
    const char *bottleneck; /* The key that holds it back, or "". */
    const cJSON *json;
    bool deployable;
    double mean[FIGURE_REPLIES];
    double ci95[FIGURE_REPLIES];
    double worst[FIGURE_REPLIES];
    LIST_OF(double) by_run[FIGURE_REPLIES];
    struct shown_timeline timeline;
    LIST_OF(struct endpoint_share) endpoints;
    /* A real program, seen only from the server. */
    bool observed;
};

/* A rule, judged for one row. */
struct expectation {
    const char *rule;
    const char *strategy;
    const char *field;
    double observed;
    bool passed;
};

struct result_rows {
    const struct result_row *items;
    size_t count;
    LIST_OF(struct expectation) expectations;
};

/* Stands in for a row that is missing: all its figures are NaN. */
extern const struct result_row NO_ROW;

/* Each gives &NO_ROW if there is no such row. */
const struct result_row *row_named(struct result_rows rows, const char *name);
/* The arm's row with the least success. */
const struct result_row *arm_row(struct result_rows rows, const char *arm);
const struct result_row *row_at(struct result_rows rows, size_t index);

/* Jobs or requests by cause, such as a row's `replies`; NULL if they are unknown. */
const cJSON *counts_at(const cJSON *json, const char *key);

decode_item decode_row;
struct row_summary decode_summary(struct decoder *decoder, const cJSON *json);

/* The `strategies` and `expectations` of a result, or of a point of a sweep. */
void decode_rows(struct decoder *decoder, const cJSON *json, struct result_rows *rows);

/* In order of gravity. Skip: it does not apply. Inconclusive: it does, and evidence is missing. */
enum verdict { VERDICT_SKIP, VERDICT_PASS, VERDICT_INCONCLUSIVE, VERDICT_WARN, VERDICT_FAIL };
enum { VERDICT_COUNT = VERDICT_FAIL + 1 };
extern const char *const VERDICT_NAMES[];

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
    struct strings names;     /* Of the strategies that it compares. */
    struct result_rows rows;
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
    struct strings labels;
    /* Some name could not be shown as it is, so every label starts with its place: "#2 ". */
    bool numbered;
};

struct roster roster_make(const struct result *result, size_t label_columns);

/* The colour of strategy `index` in every chart and table, as "#rrggbb". */
const char *strategy_colour(size_t index);
enum { COLOUR_COUNT = 9 };
