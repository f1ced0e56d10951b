/* How one strategy, or one class of traffic, did over the runs. An unknown number is NaN. */
#pragma once

#include "reports/result/decoder.h"
#include "reports/result/measures.h"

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
struct timeline {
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
    struct timeline timeline;
};

/* The row again, with one change against a retry storm. */
struct queue_cure {
    const char *name;
    LIST_OF(const char *) settings;
    bool cured;
    double success_rate;
    double recovery_s;
    double unrecovered_runs;
};

struct row {
    const char *name;
    const char *class;    /* NULL without classes. */
    const char *strategy; /* Of the class, or NULL. */
    bool deployable;
    double mean[MEASURE_COUNT];
    double ci95[MEASURE_COUNT];
    double worst[MEASURE_COUNT];
    LIST_OF(double) by_run[MEASURE_COUNT];
    struct counts gave_up;
    struct counts replies;
    struct counts lost_to;
    struct counts refused_by;
    LIST_OF(struct percentile) latency_curve;
    struct timeline timeline;
    LIST_OF(struct endpoint_share) endpoints;
    LIST_OF(struct queue_cure) cures;
    struct {
        bool applies; /* The load lasts, and was simulated only for a while. */
        bool falls_behind;
        bool overdraws;
        double utilisation;
    } long_run;
    struct {
        const char *key; /* The client's setting that holds it back, or "". */
        double workers;
        struct row_summary lifted;
    } bottleneck;
    /* A real program, seen only from the server. */
    bool observed;
    double early_retries;
    double never_sent;
    double exit_status;
    const char *exit_output;
};

struct rows {
    const struct row *items;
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
extern const struct row NO_ROW;

/* Each gives &NO_ROW if there is no such row. */
const struct row *row_named(struct rows rows, const char *name);
const struct row *row_at(struct rows rows, size_t index);

decode_item decode_row;
struct row_summary decode_summary(struct decoder *decoder, const cJSON *json);

/* The `strategies` and `expectations` of a result, or of a point of a sweep. */
void decode_rows(struct decoder *decoder, const cJSON *json, struct rows *rows,
                 struct expectations *expectations);
