/* A log's requests under one limit, with what became of each job. */
#pragma once

#include "commands/explain/episode.h"
#include "commands/explain/fit.h"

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
    size_t unexplained; /* refusals */
    struct episode stray_refusals;
    struct episode errors; /* of the provider's own: 5xx, resets and timeouts */
    struct episode clients_errors;
    int most_attempts;
    struct job_outcomes outcomes;
};

/* The requests of the fit's scope from `from_us`, at most so many. */
struct incident incident_of(const struct log *log, const struct fit *fit, int64_t from_us,
                            size_t most_requests, bool with_clients_errors);
void incident_free(struct incident *incident);

static inline bool is_provider_error(enum cause cause) {
    return cause >= CAUSE_500 && cause != CAUSE_OTHER_STATUS && cause != CAUSE_NOT_SENT;
}

double incident_span_s(const struct incident *incident);

/* Of what `value` gives for each request, leaving out what is below 0; NaN if that is all. */
double incident_quantile(const struct incident *incident,
                         double (*value)(const struct log_request *request), double share);
