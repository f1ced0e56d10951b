/* How long to simulate a load that lasts.
 *
 * A limiter starts with a whole period's allowance, so a short run passes at a rate that the limit
 * cannot sustain: a bucket under x times its limit is empty only after period / (x - 1). Such a
 * load is therefore simulated for long enough to spend that allowance several times over. The time
 * depends on no strategy, so that no row depends on the others. */
#include "mockserver/model/limit_set.h"
#include "sim/scenario/demand.h"

/* An hour shows most collapses. The counts of jobs trade that against the time to an answer. */
#define USUAL_S 3600.0
#define SHORTEST_S 600.0
#define USUAL_JOBS 36000.0
#define MOST_JOBS_TO_DRAIN 250000.0
#define MOST_LASTING_JOBS 1e6

/* Around a one-off event, since an hour of calm would hide what the event costs. */
#define AROUND_EVENT_S 300.0
#define AFTER_EVENT_S 60.0

/* A class that ends gets this much of a limit, however much the others ask for. */
#define LEAST_SHARE 0.25

enum { DRAINS = 4 };

/* Requests for each job, if those that steady faults hit are counted and then retried. */
static double requests_a_job(const struct server_config *server) {
    const struct fault *faults = server->faults.items;
    double spared = 1;
    for (size_t i = 0; server->count_failed && i < server->faults.count; i++) {
        spared *= faults[i].until_us == UNSET && faults[i].rate < 1 ? 1 - faults[i].rate : 1;
    }
    return 1 / spared;
}

/* Until an allowance is spent at each endpoint in turn, as far as one ever is. */
static double drain_s(const struct demand *demand, size_t place, bool with_retries) {
    struct demand settled = *demand;
    settled.outages_at_us = AFTER_ALL_US;
    double longest_s = 0;
    double left = 1; /* of the load, after the endpoints before */
    for (size_t i = 0; left > 0 && i < demand->arm->endpoints.count; i++) {
        struct utilisation there = demand_at_endpoint(&settled, place, i);
        double requests = with_retries ? requests_a_job(&endpoint_at(demand->arm, i)->server) : 1;
        double first_s = NAN;
        for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
            double times =
                left * there.of_limit[limit] * (limit_counts_requests(limit) ? requests : 1);
            first_s = fmin(
                first_s, times > 1 + 1e-9 ? seconds_of(limit_period_us(limit)) / (times - 1) : NAN);
        }
        longest_s = fmax(longest_s, first_s);
        left -= 1 / there.of_servers;
    }
    return longest_s;
}

/* How long a class that ends takes, with what the others leave of each minute's limits. */
static double class_end_s(const struct demand *lasting, size_t place) {
    const struct traffic_class *class = class_at(lasting->arm, place);
    double jobs = (double)class->workload.jobs;
    double end_s = fmax(workload_span_s(&class->workload),
                        jobs * class->sizes->busy_s / (double)class->workload.workers);
    struct demand own = {lasting->arm, .span_s = INFINITY};
    own.jobs_per_s[place] = jobs;
    struct utilisation alone = demand_at_endpoint(&own, place, 0);
    struct utilisation others = demand_at_endpoint(lasting, place, 0);
    for (enum limit limit = 0; limit < LIMIT_RPD; limit++) {
        end_s = fmax(end_s, alone.of_limit[limit] / fmax(1 - others.of_limit[limit], LEAST_SHARE));
    }
    return end_s;
}

/* When the quota runs out or comes back; NaN if that is beyond any run. */
static double quota_event_s(const struct demand *demand, size_t endpoint, double longest_s) {
    const struct quota_config *quota = &endpoint_at(demand->arm, endpoint)->server.quota;
    double requests_per_s = 0;
    double tokens_per_s = 0;
    for (size_t i = 0; i < demand->arm->classes.count; i++) {
        const double *size = class_at(demand->arm, i)->sizes[endpoint].of_limit;
        requests_per_s += demand->jobs_per_s[i] * size[LIMIT_RPM];
        tokens_per_s += demand->jobs_per_s[i] * (size[LIMIT_ITPM] + size[LIMIT_OTPM]);
    }
    double spent_s = fmin(quota->requests == UNSET ? NAN : (double)quota->requests / requests_per_s,
                          quota->tokens == UNSET ? NAN : (double)quota->tokens / tokens_per_s);
    return spent_s < longest_s ? fmax(spent_s, seconds_of(quota->restore_at_us)) : NAN;
}

/* When the last thing that happens only once is over there; NaN without any. */
static double last_event_s(const struct demand *demand, size_t endpoint, double longest_s) {
    const struct server_config *server = &endpoint_at(demand->arm, endpoint)->server;
    const struct fault *faults = server->faults.items;
    bool starts_oddly = server->script.count || server->slow_down.floor_rpm != UNSET;
    double end_s = fmax(quota_event_s(demand, endpoint, longest_s), starts_oddly ? 0 : NAN);
    for (const struct fault *fault = faults; fault < faults + server->faults.count; fault++) {
        if (fault->from_us > 0 || fault->until_us != UNSET || fault->first != UNSET) {
            end_s = fmax(end_s, seconds_of(larger(fault->from_us, fault->until_us)));
        }
    }
    /* A queue takes minutes to show whether it recovers. */
    return end_s + (server_has_queue(server) ? AROUND_EVENT_S : 0);
}

/* In whole minutes, as far as the counts of jobs allow. */
static int64_t duration_us(const struct demand *demand, bool ends_with_event) {
    double jobs_per_s = 0;
    for (size_t i = 0; i < demand->arm->classes.count; i++) {
        jobs_per_s += demand->jobs_per_s[i];
    }
    double longest_s = MOST_JOBS_TO_DRAIN / jobs_per_s;
    double drained_s = 0;
    double event_s = NAN;
    for (size_t i = 0; i < demand->arm->classes.count; i++) {
        drained_s = fmax(drained_s, fmax(drain_s(demand, i, false), drain_s(demand, i, true)));
        event_s = demand->jobs_per_s[i] > 0 ? event_s : fmax(event_s, class_end_s(demand, i));
    }
    for (size_t i = 0; i < demand->arm->endpoints.count; i++) {
        event_s = fmax(event_s, last_event_s(demand, i, longest_s));
    }
    double wanted_s = fmax(AROUND_EVENT_S, event_s + AFTER_EVENT_S);
    wanted_s = isnan(event_s) || !ends_with_event
                   ? fmax(wanted_s, fmax(SHORTEST_S, fmin(USUAL_S, USUAL_JOBS / jobs_per_s)))
                   : wanted_s;
    wanted_s = fmax(fmax(wanted_s, DEFAULT_JOBS / jobs_per_s), fmin(DRAINS * drained_s, longest_s));
    double most_s = fmin(MOST_LASTING_JOBS / jobs_per_s, seconds_of(LONGEST_US) / 2);
    return llround(1e6 * fmin(60 * ceil(wanted_s / 60 - 1e-6), most_s));
}

static void set_duration(struct workload *workload, int64_t length_us) {
    workload_set_duration(workload, length_us);
    workload->jobs = llround(workload_load_jobs(workload) * workload->scale);
}

void lasting_resolve(struct scenario *scenario) {
    struct demand demand = demand_lasting(scenario);
    for (size_t i = 0; i < scenario->classes.count; i++) {
        struct workload *workload = &class_at(scenario, i)->workload;
        if (workload->lasts) {
            double job_us = 1e6 / demand.jobs_per_s[i]; /* a rare class still gets one */
            set_duration(workload, scenario->is_on_wall_clock
                                       ? llround(DEFAULT_JOBS * job_us)
                                       : larger(duration_us(&demand, true), llround(job_us)));
        }
    }
}

bool lasting_lengthen(const struct scenario *arm, struct workload *copy) {
    struct demand demand = demand_lasting(arm);
    copy->load = (struct list){0};
    int64_t usual_us = duration_us(&demand, false);
    set_duration(copy, larger(copy->duration_us, usual_us));
    return usual_us > duration_us(&demand, true);
}
