/* A log's requests under one limit, with what became of each job. */
#pragma once

#include "commands/explain/fit.h"
#include "sim/comparison.h"

/* Of some jobs, real or simulated. */
struct job_outcomes {
    double jobs;
    double success_rate;
    double attempts;
    double refused;
    double p99_s;
};

struct incident {
    struct log log; /* owns only its requests */
    bool *is_retry; /* for each request */
    struct fit fit;
    int8_t *refused_by; /* for each request: a place in the fit's limits, or -1 */
    size_t by_cause[CAUSE_COUNT];
    struct episode stray_refusals;
    struct episode errors; /* of the provider's own: 5xx, resets and timeouts */
    struct episode clients_errors;
    double start_s, span_s; /* of its requests, in the log's time */
    int most_attempts;
    size_t sized_answers;  /* that are known to have had output */
    double longest_answer; /* in tokens */
    bool has_durations, has_max_tokens, has_rate_headers, lacks_sizes;
    struct job_outcomes outcomes;
};

/* The requests of the fit's scope from `from_us`, at most so many. */
struct incident incident_of(const struct log *log, const struct fit *fit, int64_t from_us,
                            size_t most_requests, bool with_clients_errors);
void incident_free(struct incident *incident);

static inline bool is_provider_error(enum cause cause) {
    return cause >= CAUSE_500 && cause != CAUSE_OTHER_STATUS && cause != CAUSE_NOT_SENT;
}

/* The scenario's `server`. Its time 0 is the incident's first request. */
cJSON *twin_server(const struct incident *incident);

/* The jobs as CSV, with nothing but times and sizes. `served_only` takes each failed request as
 * one that came back later. */
void twin_jobs(const struct incident *incident, bool served_only, struct text *csv);

/* Sends the log's own requests, or only its first attempts, through the twin's limiters. Returns
 * for each request whether it was refused. Free it. */
bool *twin_replay(const struct incident *incident, bool with_retries);

/* The result's `causes`, by how many failures each accounts for. */
cJSON *causes_json(const struct incident *incident);

/* Whether the limit charges for `max_tokens`, and so for far more than the requests used. */
bool reserves_unused_tokens(const struct incident *incident, struct meter meter);

/* Adds `runs`, `twin` and `cures` to the result, and the rest of a scenario without a workload to
 * the empty `twin`. */
bool cures_add(const struct incident *incident, const struct run_options *options, cJSON *twin,
               cJSON *result, struct error *error);
