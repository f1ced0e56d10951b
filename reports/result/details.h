/* What each kind of result has in `details`. */
#pragma once

#include "reports/result/result.h"

/* Of `check`. */
struct check_result {
    const char *id;
    const cJSON *json;
    enum verdict verdict;
    bool blocking;
    bool is_finding;     /* A failure, a warning, or missing evidence that failed the run. */
    const char *excused; /* "allowed", "known" or NULL */
    const char *observed;
    const char *cause;          /* Findings that share one are shown together. NULL: its own. */
    const cJSON *first_request; /* Of its timeline, which has only the first few; or NULL. */
};

struct checks {
    const struct check_result *items;
    size_t count;
    bool strict;
};

void decode_checks(struct decoder *decoder, struct result *result);

/* Of `sweep`. */
struct swept_axis {
    const char *key;
    const cJSON *values;
    size_t count;
    bool numeric; /* Every value is a number. */
};

struct point {
    const cJSON *json;
    double index;            /* In the whole grid. */
    const cJSON *values;     /* By the key of each axis. */
    struct result_rows rows; /* In the same order at every point. */
};

struct swept {
    LIST_OF(struct swept_axis) axes;
    LIST_OF(struct point) points;
    const cJSON *knees; /* Where each strategy's curve bends most. */
    double grid_size;   /* A shard or an interrupted sweep has fewer points, or none. */
    bool has_cost;
};

void decode_sweep(struct decoder *decoder, struct result *result);

const cJSON *point_value(const struct point *point, const struct swept_axis *axis);

/* Where a point's value is among the axis's values; `count` if it is none of them. */
size_t axis_place(const struct swept_axis *axis, const struct point *point);

/* For the point's row at `index`, together with the other classes of its arm. */
enum rules_outcome { RULES_ABSENT, RULES_MET, RULES_UNMET };
enum rules_outcome point_rules(const struct point *point, size_t index);

/* Of `plan`. */

struct found {
    double value; /* NaN if no value meets the rules, or if there was no such search. */
    bool was_sought;
    const char *tier;
};

struct tried_value {
    double value;
    bool passed;
    struct row_summary worst;
};

/* What one strategy needs, or can take. */
struct answer {
    const char *strategy;
    const cJSON *json;
    struct found own;           /* Under the scenario's window. */
    struct found safe;          /* Under every window. */
    const cJSON *other_windows; /* or NULL */
    bool unbounded;             /* The rules hold even where the search ends. */
    const char *reason;         /* Why there is no value. */
    double bound;               /* What arithmetic allows. */
    double headroom;
    LIST_OF(struct tried_value) tried;
    struct result_rows rows; /* One for each class; none without a value. */
};

struct plan {
    const char *key;
    bool seeks_greatest; /* The key is a load, of which more is better. */
    const char *window;
    bool window_given;
    bool windows_differ;      /* Between endpoints. */
    const char *shown_tier;   /* That the scenario has; NULL in the search for a key. */
    bool ruled[FIGURE_COUNT]; /* The figures that the rules name. */
    bool bounds_time;         /* One of them is a latency, or the makespan. */
    LIST_OF(struct answer) answers;
};

void decode_plan(struct decoder *decoder, struct result *result);

/* Of `tune`, whose rows are the candidates that were run on fresh seeds. */

/* Candidates that extend one strategy are a family, and share its colour. */
struct tuned_candidate {
    const char *name;
    const char *family;
    size_t family_place; /* In order of first appearance. */
    struct row_summary figures;
    double cost; /* NaN without prices. */
    bool meets;
    bool on_front;
};

struct tuned {
    LIST_OF(struct tuned_candidate) candidates;
    LIST_OF(struct tuned_candidate) front; /* By rising wasted calls. */
    size_t meeting_count;
    const char *winner; /* or NULL */
    bool has_cost;
};

void decode_tuning(struct decoder *decoder, struct result *result);

/* Of `explain`. Its findings are only ever worded, so they stay JSON. */
enum log_series { LOG_JOBS, LOG_RETRIES, LOG_REFUSED, LOG_FAILED, LOG_REPRODUCED, LOG_SERIES };
extern const char *const LOG_SERIES_KEYS[LOG_SERIES];

struct log_item {
    const char *name; /* A limit's key, a cause's sentence or a cure's change. */
    const cJSON *json;
    LIST_OF(struct log_item) rivals; /* Of a limit. */
};

struct explained_log {
    double bin_s;
    LIST_OF(double) series[LOG_SERIES];
    LIST_OF(struct log_item) limits;
    LIST_OF(struct log_item) causes;
    LIST_OF(struct log_item) cures;
};

void decode_explained_log(struct decoder *decoder, struct result *result);
