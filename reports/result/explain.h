/* The details of a result of `explain`. */
#pragma once

#include "reports/result/result.h"

enum log_series { LOG_JOBS, LOG_RETRIES, LOG_REFUSED, LOG_FAILED, LOG_REPRODUCED, LOG_SERIES };
extern const char *const LOG_SERIES_KEYS[LOG_SERIES];

/* What the log itself shows. */
struct happened {
    double jobs;
    double attempts;
    double retries;
    double refused;
    double failed;
    double lost_jobs;
    double span_s;
    bool knows_retries;
    bool knows_outcomes;
    double bin_s;
    LIST_OF(double) series[LOG_SERIES];
};

/* What a fitted limit and its rivals have in common. */
struct limit_shape {
    const char *key;
    double value; /* A minute. */
    const char *window;
    double period_s;
    double burst;
};

struct fitted_limit {
    struct limit_shape shape; /* First, so that its key names the limit. */
    double low;
    double high;
    double phase_s;
    const cJSON *count_failed; /* Null if the log cannot tell. */
    const char *charge;        /* or NULL */
    bool from_headers;
    bool certain;
    double refusals;
    LIST_OF(struct limit_shape) rivals;
};

struct log_cause {
    const char *kind;
    const char *sentence;
};

struct log_outcome {
    double success_rate;
    double attempts;
    double refused;
    double p99_s;
};

struct ranked_cure {
    const char *change;
    const cJSON *json; /* For the CSV, which copies its fields. */
    bool is_strategy;
    const char *flags;
    const char *cost; /* or NULL */
    double jobs_saved;
    struct log_outcome outcome;
    double other_success_rate;
    double makespan_vs_oracle;
};

struct explained_log {
    struct happened happened;
    LIST_OF(const char *) notes;
    LIST_OF(struct fitted_limit) limits;
    struct {
        double held_out;
        double reproduced;
        double refused;
        double reproduced_refused;
        double unexplained;
    } fit;
    double least_rpm;
    double least_tpm;
    LIST_OF(struct log_cause) causes;
    struct {
        bool exists;
        bool reproduces;
        const char *client;
        const char *saved; /* or NULL */
        struct log_outcome real;
        struct log_outcome simulated;
    } twin;
    LIST_OF(struct ranked_cure) cures;
};

void decode_explained_log(struct decoder *decoder, struct result *result);
