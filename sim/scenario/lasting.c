#include "sim/scenario/lasting.h"

#include "mockserver/model/limit_set.h"

#include <math.h>

/* An hour shows most collapses. The counts of jobs trade that against the time to an answer. */
#define USUAL_S 3600.0
#define SHORTEST_S 600.0
#define USUAL_JOBS 36000.0
#define MOST_JOBS_TO_DRAIN 250000.0
#define MOST_LASTING_JOBS 1e6

/* Around a one-off event, since an hour of calm would hide what the event costs. */
#define AROUND_EVENT_S 300.0
#define AFTER_EVENT_S 60.0

enum { DRAINS = 4, SAMPLED_JOBS = 2000 };

static double jobs_per_s(const struct workload *workload) {
    return workload->rate_per_s * workload->scale;
}

/* What one job asks of each limit, on average, and for how long it holds a worker. */
struct job_size {
    double of_limit[LIMIT_SLICE];
    double busy_s;
};

static struct job_size size_of(const struct scenario *scenario, const struct workload *workload) {
    struct job_size size = {0};
    double calls = (double)workload->calls;
    for (int64_t job = 0; job < SAMPLED_JOBS; job++) {
        struct request request = {.dialect = scenario->server.dialect};
        workload_request(workload, 0, job, &request);
        for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
            size.of_limit[limit] += (double)limit_amount(limit, &request);
        }
    }
    size.busy_s =
        calls * scenario_mean_latency_s(scenario, size.of_limit[LIMIT_ITPM] / SAMPLED_JOBS,
                                        size.of_limit[LIMIT_OTPM] / SAMPLED_JOBS);
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        size.of_limit[limit] *= calls / SAMPLED_JOBS;
    }
    return size;
}

/* The classes of one scenario, or its one workload. */
struct mix {
    const struct scenario *scenario;
    struct job_size sizes[MOST_CLASSES];
    double jobs_per_s; /* of those that last */
};

/* What the classes that last ask of one of these limits, each second. NULL stands for any. */
static double demand_per_s(const struct mix *mix, const struct limits_config *limits,
                           enum limit limit) {
    double per_s = 0;
    for (size_t i = 0; i < mix->scenario->rows_per_arm; i++) {
        const struct workload *workload = mix->scenario->rows[i].workload;
        if (workload->lasts && (!limits || workload->limits == limits)) {
            per_s += jobs_per_s(workload) * mix->sizes[i].of_limit[limit];
        }
    }
    return per_s;
}

/* Below 0 for a limit that is UNSET. */
static double allowed_per_s(const struct limits_config *limits, enum limit limit) {
    return (double)limits->size[limit] / seconds_of(limit_period_us(limit));
}

struct pressure {
    double utilisation;
    double drain_s; /* until the first allowance is spent; infinite if none is */
};

static struct pressure pressure_of(const struct mix *mix) {
    struct pressure pressure = {0, INFINITY};
    for (size_t i = 0; i < mix->scenario->rows_per_arm; i++) {
        const struct limits_config *limits = mix->scenario->rows[i].workload->limits;
        for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
            double times = demand_per_s(mix, limits, limit) / allowed_per_s(limits, limit);
            pressure.utilisation = fmax(pressure.utilisation, times);
            if (times > 1 + 1e-9) {
                pressure.drain_s =
                    fmin(pressure.drain_s, seconds_of(limit_period_us(limit)) / (times - 1));
            }
        }
    }
    return pressure;
}

/* How long a class that ends takes, with what the others leave of each minute's limits. */
static double class_end_s(const struct mix *mix, size_t place) {
    const struct workload *workload = mix->scenario->rows[place].workload;
    const struct job_size *size = &mix->sizes[place];
    double jobs = (double)workload->jobs;
    double end_s = workload->trace
                       ? seconds_of(workload->trace->rows[workload->trace->count - 1].due_us)
                       : fmax(seconds_of(workload_load_us(workload)), jobs / jobs_per_s(workload));
    end_s = fmax(end_s, jobs * size->busy_s / (double)workload->workers);
    for (enum limit limit = 0; limit < LIMIT_RPD; limit++) {
        double allowed = allowed_per_s(workload->limits, limit);
        double spare = allowed - demand_per_s(mix, workload->limits, limit);
        if (allowed > 0) {
            end_s = fmax(end_s, jobs * size->of_limit[limit] / fmax(spare, allowed / 4));
        }
    }
    return end_s;
}

/* When the quota runs out or comes back; NaN if that is beyond any run. */
static double quota_event_s(const struct mix *mix, const struct quota_config *quota) {
    double tokens_per_s = demand_per_s(mix, NULL, LIMIT_ITPM) + demand_per_s(mix, NULL, LIMIT_OTPM);
    double spent_s = fmin(quota->requests == UNSET
                              ? NAN
                              : (double)quota->requests / demand_per_s(mix, NULL, LIMIT_RPM),
                          quota->tokens == UNSET ? NAN : (double)quota->tokens / tokens_per_s);
    return spent_s * mix->jobs_per_s < MOST_JOBS_TO_DRAIN
               ? fmax(spent_s, seconds_of(quota->restore_at_us))
               : NAN;
}

static double last_server_event_s(const struct mix *mix, const struct server_config *server) {
    const struct fault *faults = server->faults.items;
    bool starts_oddly = server->script.count || server->slow_down.floor_rpm != UNSET;
    double end_s = fmax(quota_event_s(mix, &server->quota), starts_oddly ? 0 : NAN);
    for (const struct fault *fault = faults; fault < faults + server->faults.count; fault++) {
        if (fault->from_us > 0 || fault->until_us != UNSET || fault->first != UNSET) {
            end_s = fmax(end_s, seconds_of(larger(fault->from_us, fault->until_us)));
        }
    }
    /* A queue takes minutes to show whether it recovers. */
    return end_s + (server_has_queue(server) ? AROUND_EVENT_S : 0);
}

/* When the last thing that happens only once is over; NaN without any. */
static double last_event_s(const struct mix *mix) {
    const struct scenario *scenario = mix->scenario;
    struct servers servers = scenario_servers(scenario);
    double end_s = NAN;
    for (size_t i = 0; i < servers.count; i++) {
        end_s = fmax(end_s, last_server_event_s(mix, servers.of[i]));
    }
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        end_s = scenario->rows[i].workload->lasts ? end_s : fmax(end_s, class_end_s(mix, i));
    }
    return end_s;
}

/* At least `wanted_s`, in whole minutes, as far as the counts of jobs allow. */
static int64_t duration_us(const struct mix *mix, double wanted_s) {
    double whole_s = 60 * ceil(fmax(wanted_s, DEFAULT_JOBS / mix->jobs_per_s) / 60 - 1e-6);
    double most_s = fmin(MOST_LASTING_JOBS / mix->jobs_per_s, seconds_of(LONGEST_US) / 2);
    return llround(1e6 * fmin(whole_s, most_s));
}

static void set_duration(struct workload *workload, int64_t length_us) {
    workload_set_duration(workload, length_us);
    workload->jobs = llround(workload_load_jobs(workload) * workload->scale);
}

void lasting_resolve(struct scenario *scenario) {
    struct mix mix = {scenario};
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        const struct workload *workload = scenario->rows[i].workload;
        mix.jobs_per_s += workload->lasts ? jobs_per_s(workload) : 0;
    }
    if (mix.jobs_per_s == 0) {
        return;
    }
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        mix.sizes[i] = size_of(scenario, scenario->rows[i].workload);
    }
    struct pressure pressure = pressure_of(&mix);
    double drained_s = isfinite(pressure.drain_s)
                           ? fmin(DRAINS * pressure.drain_s, MOST_JOBS_TO_DRAIN / mix.jobs_per_s)
                           : 0;
    double usual_s = fmax(SHORTEST_S, fmin(USUAL_S, USUAL_JOBS / mix.jobs_per_s));
    double event_s = last_event_s(&mix);
    double shown_s = isnan(event_s) ? usual_s : fmax(AROUND_EVENT_S, event_s + AFTER_EVENT_S);
    int64_t shown_us = duration_us(&mix, fmax(drained_s, shown_s));
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        struct workload *workload = scenario->rows[i].workload;
        if (!workload->lasts) {
            continue;
        }
        double busy = jobs_per_s(workload) * mix.sizes[i].busy_s;
        double job_us = 1e6 / jobs_per_s(workload); /* a rare class still gets one */
        workload->busy_slots = busy;
        workload->slot_utilisation =
            fmax(busy / (double)workload->workers, server_utilisation(&scenario->server, busy));
        workload->joint_utilisation = scenario->classes.count ? pressure.utilisation : NAN;
        set_duration(workload, scenario->is_on_wall_clock ? llround(DEFAULT_JOBS * job_us)
                                                          : larger(shown_us, llround(job_us)));
        workload->long_run_us = larger(workload->duration_us, duration_us(&mix, usual_s));
    }
}

void lasting_stretch(struct workload *copy, struct load_segment *segment) {
    *segment = (struct load_segment){copy->long_run_us, copy->rate_per_s, copy->rate_per_s};
    copy->load.items = segment;
    copy->duration_us = copy->long_run_us;
    copy->jobs = llround(workload_load_jobs(copy) * copy->scale);
}
