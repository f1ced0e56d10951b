/* How one strategy, or one class of traffic, did over the runs. An unknown number is NaN. */
#pragma once

#include "reports/result/decoder.h"
#include "reports/text/columns.h"
#include "reports/text/wording.h"
#include "sim/scenario/rule.h"

/* The main figures of something that has no row, such as a value that a search tried. */
struct row_summary {
    double success_rate;
    double p99_s;
    double wasted_calls;
    double makespan_s;
};

struct count {
    const char *cause;
    double mean;
};

/* Jobs or requests by cause. If they are known at all, a cause that is not listed had none. */
struct counts {
    const struct count *items;
    size_t count;
    bool are_known;
};

struct percentile {
    double percent;
    double latency_s;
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
    struct counts replies;
    struct shown_timeline timeline;
};

struct result_row {
    const char *name;
    const char *class;      /* NULL without classes. */
    const char *strategy;   /* Of the class, or NULL. */
    const char *arm;        /* The strategy that was tried; without classes, its name. */
    const char *bottleneck; /* The key that holds it back, or "". */
    const cJSON *json;
    bool deployable;
    double mean[FIGURE_REPLIES];
    double ci95[FIGURE_REPLIES];
    double worst[FIGURE_REPLIES];
    LIST_OF(double) by_run[FIGURE_REPLIES];
    struct counts gave_up;
    struct counts replies;
    struct counts lost_to;
    struct counts refused_by;
    LIST_OF(struct percentile) latency_curve;
    struct shown_timeline timeline;
    LIST_OF(struct endpoint_share) endpoints;
    /* A real program, seen only from the server. */
    bool observed;
};

struct result_rows {
    const struct result_row *items;
    size_t count;
};

/* A rule, judged for one row. */
struct expectation {
    const char *rule;
    const char *strategy;
    const char *field;
    double observed;
    bool passed;
};

struct expectations {
    const struct expectation *items;
    size_t count;
};

/* Stands in for a row that is missing: all its figures are NaN. */
extern const struct result_row NO_ROW;

/* Each gives &NO_ROW if there is no such row. */
const struct result_row *row_named(struct result_rows rows, const char *name);
/* The arm's row with the least success. */
const struct result_row *arm_row(struct result_rows rows, const char *arm);
const struct result_row *row_at(struct result_rows rows, size_t index);

decode_item decode_row;
struct row_summary decode_summary(struct decoder *decoder, const cJSON *json);

/* The `strategies` and `expectations` of a result, or of a point of a sweep. */
void decode_rows(struct decoder *decoder, const cJSON *json, struct result_rows *rows,
                 struct expectations *expectations);
