#include "sim/scenario/demand.h"

#include "mockserver/model/provider.h"

struct sizing {
    const struct scenario *scenario;
    struct traffic_class *class;
};

static double mean_latency_s(const struct latency_config *latency, const struct job_size *call) {
    double sigma = latency->p99_us > latency->median_us
                       ? log((double)latency->p99_us / (double)latency->median_us) / NORMAL_P99
                       : 0;
    return seconds_of(latency->median_us) * exp(sigma * sigma / 2) +
           call->of_limit[LIMIT_ITPM] * seconds_of(latency->per_input_token_us) +
           call->of_limit[LIMIT_OTPM] * seconds_of(latency->per_token_us);
}

static void add_call(void *context, struct request *request, double weight) {
    const struct sizing *sizing = context;
    for (size_t i = 0; i < sizing->scenario->endpoints.count; i++) {
        endpoint_address(endpoint_at(sizing->scenario, i), &sizing->class->workload, request);
        for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
            sizing->class->sizes[i].of_limit[limit] +=
                weight * (double)limit_amount(limit, request);
        }
    }
}

void demand_size_jobs(struct scenario *scenario) {
    for (size_t place = 0; place < scenario->classes.count; place++) {
        struct traffic_class *class = class_at(scenario, place);
        double calls = (double)class->workload.calls;
        memset(class->sizes, 0, sizeof class->sizes);
        workload_sample(&class->workload, add_call, &(struct sizing){scenario, class});
        for (size_t i = 0; i < scenario->endpoints.count; i++) {
            struct job_size *size = &class->sizes[i];
            double weights = size->of_limit[LIMIT_RPM];
            for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
                size->of_limit[limit] /= weights;
            }
            size->busy_s = calls * mean_latency_s(&endpoint_at(scenario, i)->server.latency, size);
            for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
                size->of_limit[limit] *= calls;
            }
        }
    }
}

struct demand demand_lasting(const struct scenario *arm) {
    struct demand demand = {arm, .span_s = INFINITY};
    for (size_t i = 0; i < arm->classes.count; i++) {
        const struct workload *workload = arm->rows[i].workload;
        demand.jobs_per_s[i] = workload->lasts ? workload->rate_per_s * workload->scale : 0;
    }
    return demand;
}

double demand_amount(const struct demand *demand, const struct limits_config *limits,
                     size_t endpoint, enum limit limit) {
    const struct endpoint *there = endpoint_at(demand->arm, endpoint);
    double sum = 0;
    for (size_t i = 0; i < demand->arm->classes.count; i++) {
        const struct traffic_class *class = class_at(demand->arm, i);
        const struct job_size *size = &class->sizes[endpoint];
        if (limit == LIMIT_SLICE) {
            sum += demand->jobs_per_s[i] * size->busy_s * there->server.latency.at_capacity;
        } else if (endpoint_limits(there, &class->workload) == limits) {
            sum +=
                demand->jobs_per_s[i] * size->of_limit[limit] * seconds_of(limit_period_us(limit));
        }
    }
    return sum * (1 + (limit != LIMIT_SLICE) *
                          demand->in_vain_a_call[endpoint][limit_counts_requests(limit)]);
}

struct utilisation demand_at_endpoint(const struct demand *demand, size_t place, size_t endpoint) {
    const struct endpoint *there = endpoint_at(demand->arm, endpoint);
    const struct workload *workload = demand->arm->rows[place].workload;
    const struct limits_config *limits = endpoint_limits(there, workload);
    struct request request = {.stream = workload->stream};
    endpoint_address(there, workload, &request);
    int64_t at_us = demand->outages_at_us;
    bool is_spent = (limits->starts_spent[LIMIT_RPD] || limits->starts_spent[LIMIT_TPD]) &&
                    server_counting(&there->server, request.dialect).window != WINDOW_BUCKET;
    bool is_down = at_us && (is_spent || outage_ends_us(&there->server, &request, at_us) > at_us);
    struct utilisation found = {.of_limits = is_down ? INFINITY : 0};
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        if (limits->size[limit] != UNSET) {
            double allowed = (double)limits->size[limit] *
                             (1 + seconds_of(limit_period_us(limit)) / demand->span_s);
            found.of_limit[limit] = demand_amount(demand, limits, endpoint, limit) / allowed;
            found.of_limits = fmax(found.of_limits, found.of_limit[limit]);
        }
    }
    /* Without a capacity, that is below 0. */
    found.of_servers = fmax(found.of_limits, demand_amount(demand, limits, endpoint, LIMIT_SLICE) /
                                                 (double)there->server.capacity);
    return found;
}

/* By its workers, and by its strategy's own cap. */
static double most_in_flight(const struct row *row, size_t endpoints) {
    double most = row->workload->workers == UNSET ? INFINITY : (double)row->workload->workers;
    for (size_t level = 0; level < row->stack.depth; level++) {
        double cap = (double)row->stack.layers[level].settings.concurrency;
        most =
            fmin(most, cap > 0 ? cap * (double)row->workload->processes * (double)endpoints : NAN);
    }
    return most;
}

struct utilisation demand_utilisation(const struct demand *demand, size_t place) {
    const struct scenario *arm = demand->arm;
    const struct row *row = &arm->rows[place];
    size_t reached = endpoints_reached(&row->stack, arm->endpoints.count);
    struct demand met = *demand;
    for (size_t i = 0; i < arm->classes.count; i++) { /* those with a route can go elsewhere */
        met.jobs_per_s[i] *=
            endpoints_reached(&arm->rows[i].stack, arm->endpoints.count) <= reached;
    }
    struct utilisation found = demand_at_endpoint(&met, place, 0);
    double quickest_s = row->class->sizes->busy_s;
    for (size_t i = 1; i < reached; i++) {
        struct utilisation there = demand_at_endpoint(&met, place, i);
        found.of_limits = 1 / (1 / found.of_limits + 1 / there.of_limits);
        found.of_servers = 1 / (1 / found.of_servers + 1 / there.of_servers);
        quickest_s = fmin(quickest_s, row->class->sizes[i].busy_s);
    }
    if (!row->stack.hedge_after_us) { /* which can cut a job's time by any amount */
        found.busy_workers = demand->jobs_per_s[place] * quickest_s;
        found.of_workers = found.busy_workers / most_in_flight(row, reached);
    }
    return found;
}

double demand_room(const struct demand *demand) {
    double most = 0;
    for (size_t place = 0; place < demand->arm->classes.count; place++) {
        struct utilisation found = demand_utilisation(demand, place);
        most = fmax(most, fmax(found.of_servers, found.of_workers));
    }
    return 1 / most;
}
