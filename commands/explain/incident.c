#include "commands/explain/incident.h"

#include "common/memory.h"
#include "common/statistics.h"
#include "mockserver/model/limit_set.h"
#include "sim/metrics/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Gives each refusal to the first limit that had no room for it. */
static void attribute_refusals(struct incident *incident, const struct evidence *all) {
    memset(incident->refused_by, -1, all->count);
    for (size_t k = 0; k < incident->fit.count; k++) {
        struct found_limit *limit = &incident->fit.limits[k];
        bool *at_limit = requests_at_limit(all, &limit->hypothesis);
        limit->refusals = 0;
        for (size_t i = 0; i < all->count; i++) {
            if (incident->refused_by[i] < 0 && is_refused(all->requests[i]) && at_limit[i]) {
                incident->refused_by[i] = (int8_t)k;
                limit->refusals++;
            }
        }
        free(at_limit);
    }
}

static int by_refusals(const void *a, const void *b) {
    size_t first = ((const struct found_limit *)a)->refusals;
    size_t second = ((const struct found_limit *)b)->refusals;
    return (first < second) - (first > second);
}

struct logged_job {
    int64_t due_us;
    int attempts;
    bool succeeded;
};

static void follow_jobs(struct incident *incident) {
    const struct log *log = &incident->log;
    struct logged_job *jobs = allocate(log->job_count, sizeof *jobs);
    struct histogram latency = {0};
    struct job_outcomes *outcomes = &incident->outcomes;
    for (size_t i = 0; i < log->count; i++) {
        const struct log_request *request = &log->requests[i];
        struct logged_job *job = &jobs[request->job];
        incident->is_retry[i] = job->attempts > 0;
        job->due_us = job->attempts++ ? job->due_us : request->time_us;
        incident->most_attempts = (int)larger(incident->most_attempts, job->attempts);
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

static void count_request(struct incident *incident, const struct log_request *request) {
    int32_t answer = request->cause == CAUSE_OK ? request->output_tokens : 0;
    incident->by_cause[request->cause]++;
    incident->sized_answers += answer > 0;
    incident->longest_answer = fmax(incident->longest_answer, answer);
    incident->has_durations |= request->duration_us >= 0;
    incident->has_max_tokens |= request->max_tokens > 0;
    incident->has_rate_headers |=
        request->remaining[LOG_REQUESTS] >= 0 || request->remaining[LOG_TOKENS] >= 0;
    incident->lacks_sizes |= request->input_tokens < 0 && request->output_tokens < 0;
}

static void find_episodes(struct incident *incident) {
    const struct log *log = &incident->log;
    struct episode_counts strays = {incident->start_s, incident->start_s + incident->span_s};
    struct episode_counts errors = strays;
    struct episode_counts own_errors = strays;
    for (size_t i = 0; i < log->count; i++) {
        const struct log_request *request = &log->requests[i];
        bool is_stray =
            is_refused(request) && incident->refused_by[i] < 0 && !incident->fit.capacity;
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
            count_request(&incident, &request);
        }
    }
    incident.is_retry = allocate(own->count, sizeof *incident.is_retry);
    incident.refused_by = allocate(own->count, sizeof *incident.refused_by);
    incident.start_s = seconds_of(own->requests->time_us);
    incident.span_s = seconds_of(own->requests[own->count - 1].time_us - own->requests->time_us);
    struct evidence all = evidence_of_all(own);
    attribute_refusals(&incident, &all);
    qsort(incident.fit.limits, fit->count, sizeof *fit->limits, by_refusals);
    attribute_refusals(&incident, &all);
    evidence_free(&all);
    follow_jobs(&incident);
    find_episodes(&incident);
    return incident;
}

void incident_free(struct incident *incident) {
    free(incident->log.requests);
    free(incident->is_retry);
    free(incident->refused_by);
}

/* The twin of a provider: a scenario with the limits, latency and faults that a log shows, and the
 * log's jobs as its trace. */

/* Rarer failures are left out of the twin, which they would only make look exact. */
#define LEAST_FAULT_RATE 0.0005
#define MILLISECOND_S 0.001

static void put_number(cJSON *object, const char *key, double value) {
    if (isfinite(value)) {
        json_put(object, key, json_figure(value));
    }
}

static double rounded(double value, double unit) {
    return round(value / unit) * unit;
}

static double as_latency(double time_s) {
    return fmin(seconds_of(DAY_US), fmax(MILLISECOND_S, rounded(time_s, MILLISECOND_S)));
}

static void add_limit(cJSON *server, const struct hypothesis *limit, double start_s) {
    if (limit->growth > 0) {
        cJSON *ramp = cJSON_AddObjectToObject(server, "slow_down");
        put_number(ramp, "floor_rpm", ceil(limit->value));
        put_number(ramp, "growth", limit->growth);
        return;
    }
    put_number(server, limit_keys[limit->meter.key], ceil(limit->value - 0.5));
    if (limit->meter.key == LIMIT_RPM) {
        json_put(server, "count_failed", cJSON_CreateBool(limit->meter.count_failed));
    } else {
        json_put(server, "dialect", cJSON_CreateString(limit->meter.dialect->name));
    }
    /* One window serves all limits, and that of the one which refused most is added last. */
    json_put(server, "window", cJSON_CreateString(window_names[limit->window]));
    put_number(server, "burst", limit->burst > 0 ? limit->burst : NAN);
    if (limit->period_s < 60 ||
        (limit->meter.dialect->counting->slice_us != UNSET && !json_get(server, "enforce_per"))) {
        put_number(server, "enforce_per", limit->period_s);
    }
    if (limit->is_estimated) {
        json_put(server, "estimated", cJSON_CreateTrue());
    }
    if ((limit->window == WINDOW_FIXED || limit->is_estimated) &&
        (limit->period_s == 60 || !json_get(server, "phase"))) {
        put_number(server, "phase", rounded(fmod(limit->phase_s + start_s, 60), 0.01));
    }
}

static cJSON *limits_json(const struct incident *incident) {
    cJSON *server = cJSON_CreateObject();
    for (size_t i = incident->fit.count; i-- > 0;) {
        add_limit(server, &incident->fit.limits[i].hypothesis, incident->start_s);
    }
    return server;
}

static cJSON *add_fault(cJSON *server, enum cause cause, double rate, double hint_s) {
    cJSON *fault = json_add_to(server, "faults");
    cJSON_AddStringToObject(fault, "kind",
                            cause == CAUSE_RATE_LIMIT ? "429"
                            : cause == CAUSE_TIMEOUT || cause >= CAUSE_STREAM_CUT
                                ? "504"
                                : cause_names[cause]);
    put_number(fault, "rate", fmin(1, rounded(rate, 0.0001)));
    put_number(fault, "retry_after", hint_s);
    return fault;
}

static void add_episode(cJSON *server, const struct episode *episode, enum cause cause,
                        double hint_s, double start_s) {
    if (episode->rate > 0) {
        double rate = (episode->rate - episode->steady_rate) / (1 - episode->steady_rate);
        cJSON *fault = add_fault(server, cause, rate, hint_s);
        put_number(fault, "from", floor(10 * (episode->from_s - start_s)) / 10);
        put_number(fault, "until", ceil(10 * (episode->until_s - start_s)) / 10);
    }
    if (episode->steady_rate >= LEAST_FAULT_RATE) {
        add_fault(server, cause, episode->steady_rate, hint_s);
    }
}

enum wait_kind { ANSWER_WAIT, REFUSAL_WAIT, HINTED_WAIT };

/* Of the waits of that kind that the log gives; NaN if there is none. */
static double quantile_s(const struct log *log, enum wait_kind kind, double share) {
    double *waits_s = allocate(log->count, sizeof *waits_s);
    size_t count = 0;
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        const bool has_kind[] = {at->cause == CAUSE_OK, cause_is_429(at->cause), is_refused(at)};
        waits_s[count] = seconds_of(kind == HINTED_WAIT ? at->hint_us : at->duration_us);
        count += has_kind[kind] && waits_s[count] >= 0;
    }
    sort_doubles(waits_s, count);
    double quantile = count ? waits_s[(size_t)ceil(share * (double)count) - 1] : NAN;
    free(waits_s);
    return quantile;
}

/* It lasts until its first refusal, and is restored at the first answer after its last. */
static void add_quota(const struct log *log, cJSON *server) {
    bool is_spent = false;
    double served = 0;
    double restore_s = NAN;
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        if (at->cause == CAUSE_QUOTA) {
            is_spent = true;
            restore_s = NAN;
        } else if (at->cause == CAUSE_OK) {
            served += !is_spent;
            restore_s = fmin(restore_s, seconds_of(at->time_us - log->requests->time_us));
        }
    }
    if (is_spent) {
        cJSON *quota = cJSON_AddObjectToObject(server, "quota");
        put_number(quota, "requests", served);
        put_number(quota, "restore_at", restore_s);
    }
}

cJSON *twin_server(const struct incident *incident) {
    cJSON *server = limits_json(incident);
    double hint = quantile_s(&incident->log, HINTED_WAIT, 0.5);
    if (incident->fit.count) {
        /* A cure must not lean on what the provider may never send. */
        cJSON_AddStringToObject(server, "retry_after", isnan(hint) ? "none" : "seconds");
        cJSON_AddBoolToObject(server, "rate_headers", incident->has_rate_headers);
    }
    double median_s = quantile_s(&incident->log, ANSWER_WAIT, 0.5);
    if (!isnan(median_s)) {
        cJSON *latency = cJSON_AddObjectToObject(server, "latency");
        put_number(latency, "median", as_latency(median_s));
        put_number(latency, "p99", as_latency(quantile_s(&incident->log, ANSWER_WAIT, 0.99)));
    }
    put_number(server, "reject_latency",
               rounded(quantile_s(&incident->log, REFUSAL_WAIT, 0.5), MILLISECOND_S));
    add_quota(&incident->log, server);
    put_number(server, "capacity", incident->fit.capacity ? (double)incident->fit.capacity : NAN);

    enum cause commonest = CAUSE_503;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (is_provider_error(cause) && incident->by_cause[cause] > incident->by_cause[commonest]) {
            commonest = cause;
        }
    }
    cJSON_AddArrayToObject(server, "faults");
    /* The hints of a limit's refusals say nothing of the stray ones'. */
    add_episode(server, &incident->stray_refusals, CAUSE_RATE_LIMIT,
                incident->fit.count && hint > 1 ? 1 : hint, incident->start_s);
    add_episode(server, &incident->errors, commonest, NAN, incident->start_s);
    return server;
}

void twin_jobs(const struct incident *incident, bool served_only, struct text *csv) {
    const struct log *log = &incident->log;
    text_printf(csv, "time_s%s%s\n", incident->lacks_sizes ? "" : ",input_tokens,output_tokens",
                incident->has_max_tokens ? ",max_tokens" : "");
    for (size_t i = 0; i < log->count; i++) {
        const struct log_request *request = &log->requests[i];
        if (i > 0 && (served_only ? request->cause != CAUSE_OK
                                  : incident->is_retry[i] || is_clients_error(request))) {
            continue;
        }
        struct request sizes = request_of(request, NULL);
        text_printf(csv, "%.6f", seconds_of(request->time_us - log->requests->time_us));
        if (!incident->lacks_sizes) {
            text_printf(csv, ",%lld,%lld", (long long)sizes.input_tokens,
                        (long long)sizes.output_tokens);
        }
        if (incident->has_max_tokens) {
            text_printf(csv, ",%lld", (long long)larger(1, sizes.max_tokens));
        }
        text_add(csv, "\n");
    }
}

bool *twin_replay(const struct incident *incident, bool with_retries) {
    const struct log *log = &incident->log;
    cJSON *limits = limits_json(incident);
    struct server_config config = {0};
    cJSON *filled = fields_read(&server_shape, limits, &config, &(struct error){0});
    struct limit_set set = {0};
    bool *refused = allocate(log->count, sizeof *refused);
    if (filled) {
        limit_set_init(&set, &config, &config.limits, config.dialect);
    }
    for (size_t i = 0; filled && i < log->count; i++) {
        const struct log_request *logged = &log->requests[i];
        struct request request = request_of(logged, config.dialect);
        enum limit hit;
        if ((incident->is_retry[i] && !with_retries) ||
            (is_clients_error(logged) && !config.count_failed)) {
            continue;
        }
        limit_set_advance(&set, logged->time_us - log->requests->time_us);
        refused[i] = limit_set_judge(&set, &request, &hit) != CAUSE_OK;
        if (!refused[i] && (logged->cause == CAUSE_OK || incident->refused_by[i] >= 0)) {
            limit_set_charge(&set, &request);
        } else if (config.count_failed) {
            limit_set_count_failure(&set);
        }
    }
    limit_set_free(&set);
    fields_free(&server_shape, &config);
    cJSON_Delete(filled);
    cJSON_Delete(limits);
    return refused;
}
