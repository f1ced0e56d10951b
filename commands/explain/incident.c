#include "commands/explain/incident.h"

#include "common/memory.h"
#include "sim/metrics/histogram.h"

#include <math.h>
#include <stdlib.h>

struct job_state {
    int64_t due_us;
    int attempts;
    bool succeeded;
};

static void follow_jobs(struct incident *incident) {
    const struct log *log = &incident->log;
    struct job_state *jobs = allocate(log->job_count, sizeof *jobs);
    struct histogram latency = {0};
    struct job_outcomes *outcomes = &incident->outcomes;
    for (size_t i = 0; i < log->count; i++) {
        const struct log_request *request = &log->requests[i];
        struct job_state *job = &jobs[request->job];
        incident->is_retry[i] = job->attempts > 0;
        job->due_us = job->attempts++ ? job->due_us : request->time_us;
        incident->most_attempts = (int)larger(incident->most_attempts, job->attempts);
        incident->by_cause[request->cause]++;
        outcomes->jobs += !incident->is_retry[i];
        outcomes->refused += cause_is_429(request->cause);
        if (request->cause == CAUSE_OK && !job->succeeded) {
            job->succeeded = true;
            histogram_add(&latency,
                          request->time_us - job->due_us +
                              (request->duration_us < 0 ? SECOND_US : request->duration_us));
        }
    }
    outcomes->attempts = (double)log->count;
    outcomes->success_rate = (double)latency.count / outcomes->jobs;
    outcomes->p99_s = histogram_percentile_s(&latency, 99);
    histogram_free(&latency);
    free(jobs);
}

static void find_episodes(struct incident *incident) {
    const struct log *log = &incident->log;
    double first_s = seconds_of(log->requests->time_us);
    struct episode_counts strays = {first_s, first_s + incident_span_s(incident)};
    struct episode_counts errors = strays;
    struct episode_counts own_errors = strays;
    for (size_t i = 0; i < log->count; i++) {
        const struct log_request *request = &log->requests[i];
        bool is_stray =
            is_refused(request) && incident->refused_by[i] < 0 && !incident->fit.capacity;
        incident->unexplained += is_stray;
        episode_count(&own_errors, seconds_of(request->time_us), is_clients_error(request));
        /* Only what got past the limits could meet a fault, and a fault only what got that far. */
        if (is_stray || !cause_is_429(request->cause)) {
            episode_count(&strays, seconds_of(request->time_us), is_stray);
        }
        if (!cause_is_429(request->cause)) {
            episode_count(&errors, seconds_of(request->time_us), is_provider_error(request->cause));
        }
    }
    incident->stray_refusals = episode_find(&strays);
    incident->errors = episode_find(&errors);
    incident->clients_errors = episode_find(&own_errors);
}

struct incident incident_of(const struct log *log, const struct fit *fit, int64_t from_us,
                            size_t most_requests, bool with_clients_errors) {
    struct incident incident = {*log, .fit = *fit};
    struct log *own = &incident.log;
    own->requests =
        allocate(log->count < most_requests ? log->count : most_requests, sizeof *own->requests);
    own->count = 0;
    for (size_t i = 0; i < log->count && own->count < most_requests; i++) {
        struct log_request request = log->requests[i];
        request.cause = is_out_for_the_day(&request) && cause_is_429(request.cause) ? CAUSE_QUOTA
                                                                                    : request.cause;
        if (request.time_us >= from_us && in_scope(fit->scope, &request) &&
            (with_clients_errors || !is_clients_error(&request) || !own->count)) {
            own->requests[own->count++] = request;
        }
    }
    incident.is_retry = allocate(own->count, sizeof *incident.is_retry);
    incident.refused_by = allocate(own->count, sizeof *incident.refused_by);
    fit_attribute(&incident.fit, own, incident.refused_by);
    follow_jobs(&incident);
    find_episodes(&incident);
    return incident;
}

void incident_free(struct incident *incident) {
    free(incident->log.requests);
    free(incident->is_retry);
    free(incident->refused_by);
}

double incident_span_s(const struct incident *incident) {
    const struct log *log = &incident->log;
    return seconds_of(log->requests[log->count - 1].time_us - log->requests->time_us);
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double incident_quantile(const struct incident *incident,
                         double (*value)(const struct log_request *request), double share) {
    double *values = allocate(incident->log.count, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < incident->log.count; i++) {
        values[count] = value(&incident->log.requests[i]);
        count += values[count] >= 0;
    }
    qsort(values, count, sizeof *values, by_value);
    double quantile = count ? values[(size_t)ceil(share * (double)count) - 1] : NAN;
    free(values);
    return quantile;
}
