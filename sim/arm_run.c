#include "sim/arm_run.h"

#include "common/memory.h"
#include "sim/scenario/demand.h"

#include <stdlib.h>

static struct transport *open_transport(struct servers servers, const struct run_options *options,
                                        uint64_t seed, struct error *error) {
    if (options->engine == ENGINE_LIVE) {
        return live_transport_open(servers, seed, options->speed, options->target, error);
    }
    return options->engine == ENGINE_HTTP ? http_transport_open(servers, seed, error)
                                          : memory_transport_open(servers, seed);
}

void arm_run_free(struct arm_run *run) {
    for (size_t i = 0; i < run->count; i++) {
        tally_free(&run->tallies[i]);
    }
    free(run->tallies);
}

static bool simulate_arm(const struct scenario *arm, const struct run_options *options,
                         uint64_t seed, struct live_watch *watch, struct arm_run *run,
                         struct error *error) {
    struct tally *tallies = run->tallies = allocate(arm->row_count, sizeof *tallies);
    run->count = arm->row_count;
    struct servers servers = scenario_servers(arm);
    servers.count = options->target ? 1 : servers.count;
    struct transport *transport = open_transport(servers, options, seed, error);
    if (!transport) {
        return false;
    }
    struct traffic traffics[MOST_CLASSES];
    for (size_t i = 0; i < arm->row_count; i++) {
        traffics[i] = (struct traffic){
            arm->rows[i].workload, &arm->rows[i].stack, arm->endpoints.items, servers.count,
            class_seed(seed, i),   &tallies[i],         i * MOST_JOBS};
    }
    bool finished = loop_run(traffics, arm->row_count, transport, watch, error);
    transport->close(transport);
    for (size_t i = 0; finished && i < arm->row_count; i++) {
        tally_figures(&tallies[i], &run->figures[i]);
        if (tallies[i].jobs) {
            stability_figures(arm, tallies, i, &run->figures[i]);
        }
    }
    return finished;
}

/* Replaces `run` with one of a changed arm, in memory. */
static bool simulate_aside(const struct scenario *arm, uint64_t seed, struct arm_run *run,
                           struct error *error) {
    arm_run_free(run);
    return simulate_arm(arm, &(struct run_options){.engine = ENGINE_MEMORY}, seed,
                        &(struct live_watch){0}, run, error);
}

/* A day's allowance outlasts any run, and so hides what happens once it is spent. Where a load that
 * lasts would spend one, the same arm is run again with it spent, and so on for what spills over.
 * Those runs show the long run, retries and fallbacks and all, each for its part of the day:
 *
 *     success = sum over the runs of (part of the day until the next allowance is spent x success)
 */

/* Providers renew a quota each month. */
#define QUOTA_US (30 * DAY_US)

/* Arrivals are Poisson. A sliding day passes this in about one month of sixty. */
#define BUSY_DAY_DEVIATIONS 4

/* For each class at each endpoint: a day's requests and tokens, and a quota of each. */
enum { ALLOWANCES = 4, MOST_ALLOWANCES = MOST_ENDPOINTS * MOST_CLASSES * ALLOWANCES };

/* An arm with endpoints and workloads of its own, which may be changed. */
struct steady {
    struct scenario arm;
    struct row rows[MOST_CLASSES];
    struct workload workloads[MOST_CLASSES];
    double used[MOST_ALLOWANCES]; /* as a share of each */
    double days;                  /* the part of the time that whole days still make up */
    bool may_stay_full;           /* a sliding window that counts refusals has been spent */
};

static void steady_init(struct steady *steady, const struct scenario *arm) {
    *steady = (struct steady){*arm, .days = 1};
    steady->arm.rows = steady->rows;
    for (size_t i = 0; i < arm->row_count; i++) {
        steady->workloads[i] = *arm->rows[i].workload;
        steady->rows[i] = arm->rows[i];
        steady->rows[i].workload = &steady->workloads[i];
    }
    steady->arm.endpoints.items =
        copy_items(arm->endpoints.items, arm->endpoints.count, sizeof(struct endpoint));
    for (size_t i = 0; i < arm->endpoints.count; i++) {
        struct server_config *own = &endpoint_at(&steady->arm, i)->server;
        own->models.items =
            copy_items(own->models.items, own->models.count, sizeof(struct limits_config));
        own->faults.items = copy_items(own->faults.items, own->faults.count, sizeof(struct fault));
    }
}

static void steady_free(struct scenario *steady) {
    for (size_t i = 0; i < steady->endpoints.count; i++) {
        free(endpoint_at(steady, i)->server.models.items);
        free(endpoint_at(steady, i)->server.faults.items);
    }
    free(steady->endpoints.items);
}

static double most_jobs_in(const struct tally *tally, int64_t span_us) {
    double most = 0;
    int64_t step_us = larger(MINUTE_US, span_us / 24);
    for (int64_t from_us = 0; from_us <= tally->last_end_us; from_us += step_us) {
        most = fmax(most, timeline_sum(&tally->timeline, JOBS_ENDED, from_us, from_us + span_us));
    }
    return most;
}

/* What a job of that class took there, on average. A quota counts only what is served, as it is. */
static double amount_a_job(const struct scenario *arm, const struct tally *tally, size_t place,
                           size_t endpoint, enum limit limit, bool is_quota) {
    const struct timeline *there = tally_timeline(tally, endpoint);
    const double *size = class_at(arm, place)->sizes[endpoint].of_limit;
    double calls = timeline_sum(there, SENT_SERVED, 0, NEVER_US);
    if (limit == LIMIT_RPD && !is_quota && endpoint_at(arm, endpoint)->server.count_failed) {
        double too_late = (double)(tally->refused_by[LIMIT_RPD] + tally->refused_by[LIMIT_TPD]);
        calls += timeline_sum(there, SENT_FAILED, 0, NEVER_US) +
                 timeline_sum(there, SENT_CANCELLED, 0, NEVER_US) +
                 fmax(0, timeline_sum(there, SENT_REFUSED, 0, NEVER_US) - too_late);
    } else {
        calls += timeline_sum(there, SERVED_IN_VAIN, 0, NEVER_US);
    }
    return (is_quota && limit == LIMIT_TPD ? size[LIMIT_ITPM] + size[LIMIT_OTPM] : size[limit]) *
           calls / (double)larger(1, tally->jobs * tally->workload->calls);
}

struct allowance {
    int64_t *quota; /* NULL for a daily limit */
    bool *starts_spent;
    double pace;  /* the share of it that its whole period would take */
    double lasts; /* the part of that period */
};

/* A bucket is not given back whole, so in the long run one that would be spent always is. */
static struct allowance weigh_allowance(struct steady *steady, const struct tally *tallies,
                                        size_t index, double part) {
    const struct scenario *arm = &steady->arm;
    size_t endpoint = index / ALLOWANCES / arm->row_count;
    const struct tally *own = &tallies[index / ALLOWANCES % arm->row_count];
    struct server_config *server = &endpoint_at(arm, endpoint)->server;
    struct limits_config *limits =
        (struct limits_config *)endpoint_limits(endpoint_at(arm, endpoint), own->workload);
    enum limit limit = index % 2 ? LIMIT_TPD : LIMIT_RPD;
    enum window window = server_counting(server, server->dialect).window;
    bool is_quota = index / 2 % 2;
    int64_t *quota = limit == LIMIT_RPD ? &server->quota.requests : &server->quota.tokens;
    int64_t restored_us = server->quota.restore_at_us;
    int64_t period_us = !is_quota ? DAY_US : restored_us == UNSET ? QUOTA_US : restored_us;
    double size = (double)(is_quota ? *quota : limits->size[limit] * !limits->starts_spent[limit]);
    if (!own->workload->lasts || size <= 0 || (is_quota && period_us < own->last_due_us)) {
        return (struct allowance){NULL, &limits->starts_spent[limit], 0, INFINITY};
    }
    bool comes_back = is_quota || window != WINDOW_BUCKET;
    double drawn = 0;
    double variance = 0;
    for (size_t i = 0; i < arm->row_count; i++) {
        const struct workload *workload = tallies[i].workload;
        bool shares_it =
            is_quota || endpoint_limits(endpoint_at(arm, endpoint), workload) == limits;
        double each = shares_it * amount_a_job(arm, &tallies[i], i, endpoint, limit, is_quota);
        if (workload->lasts) {
            double jobs = workload->rate_per_s * workload->scale * seconds_of(period_us);
            drawn += each * jobs;
            variance += each * each * jobs * comes_back; /* a bucket evens the days out */
        } else if (comes_back) {                         /* a bucket refills what was taken once */
            steady->used[index] += each * most_jobs_in(&tallies[i], period_us) / size;
        }
    }
    double pace =
        round(drawn + BUSY_DAY_DEVIATIONS * sqrt(variance)) / size / (is_quota ? 1 : steady->days);
    double lasts = pace > 0 ? fmax(0, 1 - steady->used[index]) / pace : INFINITY;
    steady->may_stay_full |= lasts < part && !is_quota && window == WINDOW_SLIDING &&
                             limit == LIMIT_RPD && server->count_failed;
    return (struct allowance){is_quota ? quota : NULL, &limits->starts_spent[limit], pace,
                              lasts < part && !comes_back ? 0 : lasts};
}

/* Spends the first that these tallies use up within `part` of the day. Returns when, or `part`. */
static double spend_next(struct steady *steady, const struct tally *tallies, double part) {
    struct allowance all[MOST_ALLOWANCES];
    size_t count = steady->arm.endpoints.count * steady->arm.row_count * ALLOWANCES;
    double first = part;
    for (size_t i = 0; i < count; i++) {
        all[i] = weigh_allowance(steady, tallies, i, part);
        first = fmin(first, all[i].lasts);
    }
    double days = steady->days;
    for (size_t i = 0; first < part && i < count; i++) {
        if (all[i].lasts == first && all[i].quota) {
            *all[i].quota = 0;
            steady->days = part - first;
        } else if (all[i].lasts == first) {
            *all[i].starts_spent = true;
        }
    }
    for (size_t i = 0; i < count; i++) { /* the days after a quota's end begin anew */
        bool is_anew = steady->days != days && !all[i].quota;
        steady->used[i] = is_anew ? 0 : steady->used[i] + first * all[i].pace;
    }
    return first;
}

/* Holds what a run says of the long run to the last run with allowances spent. */
static void steady_hold(double *of, const double *spent, double success) {
    const double *replies[] = {&of[FIGURE_REPLIES], &spent[FIGURE_REPLIES]};
    bool was_felt = 2 * (replies[0][CAUSE_RATE_LIMIT] + replies[0][CAUSE_QUOTA]) >=
                    replies[1][CAUSE_RATE_LIMIT] + replies[1][CAUSE_QUOTA];
    for (enum figure_id id = FIGURE_LATENCY_MEAN;
         spent[FIGURE_LONG_RUN_SUCCESS] >= of[FIGURE_SUCCESS_RATE] && id <= FIGURE_LATENCY_P99;
         id++) {
        of[FIGURE_SLOWDOWN] = fmax(of[FIGURE_SLOWDOWN], spent[id] / of[id]);
    }
    of[FIGURE_LONG_RUN_SUCCESS] = fmin(of[FIGURE_LONG_RUN_SUCCESS], success);
    of[FIGURE_QUEUE_GROWS] = spent[FIGURE_QUEUE_GROWS];
    of[FIGURE_OVERDRAWS] = fmax(of[FIGURE_OVERDRAWS], !was_felt);
    if (of[FIGURE_STATE] == STATE_STABLE && spent[FIGURE_STATE] != STATE_STABLE) {
        of[FIGURE_STATE] = STATE_OVERLOADED;
    }
}

static bool spend_allowances(struct steady *steady, uint64_t seed, struct arm_run *run,
                             struct error *error) {
    struct arm_run spent = {0};
    const struct arm_run *last = run;
    double lost[MOST_CLASSES] = {0};
    double part = 1;
    bool finished = true;
    double first;
    while (finished && (first = spend_next(steady, last->tallies, part)) < part) {
        part -= first;
        for (size_t i = 0; i < run->count; i++) { /* what was taken once is counted by now */
            lost[i] += first * (1 - last->figures[i].of[FIGURE_SUCCESS_RATE]);
            steady->workloads[i].jobs = steady->workloads[i].lasts ? steady->workloads[i].jobs : 1;
        }
        finished = simulate_aside(&steady->arm, seed, &spent, error);
        last = &spent;
    }
    for (size_t i = 0; finished && i < spent.count; i++) {
        const double *then = spent.figures[i].of;
        double success = then[FIGURE_LONG_RUN_SUCCESS];
        bool stays_full = steady->may_stay_full && then[FIGURE_AMPLIFICATION] >= 1;
        if (steady->workloads[i].lasts) {
            steady_hold(run->figures[i].of, then,
                        stays_full ? success : 1 - lost[i] - part * (1 - success));
        }
    }
    arm_run_free(&spent);
    return finished;
}

/* Faults that come to stay are there from the start, and those that end are gone. */
static bool settle_faults(struct scenario *steady, bool keeps_ended) {
    bool any = false;
    for (size_t i = 0; i < steady->endpoints.count; i++) {
        const struct list *list = &endpoint_at(steady, i)->server.faults;
        struct fault *faults = list->items;
        for (struct fault *fault = faults; fault < faults + list->count; fault++) {
            bool ends = fault->until_us != UNSET;
            any |= ends ? !keeps_ended : fault->from_us > 0;
            fault->from_us = ends && keeps_ended ? fault->from_us : 0;
            fault->until_us = ends && !keeps_ended ? 0 : fault->until_us;
        }
    }
    return any;
}

/* A run that is kept short for an event says little of what follows. So the long run's figures come
 * from a run of the usual length with its faults settled. It keeps an event that was not got over.
 */
static bool outlast_events(const struct scenario *arm, uint64_t seed, struct arm_run *run,
                           struct error *error) {
    struct steady longer;
    steady_init(&longer, arm);
    bool differs = false;
    bool is_stuck = false;
    for (size_t i = 0; i < arm->row_count; i++) {
        is_stuck |= run->figures[i].of[FIGURE_UNRECOVERED] > 0;
        differs |= longer.workloads[i].lasts && lasting_lengthen(arm, &longer.workloads[i]);
    }
    differs |= settle_faults(&longer.arm, is_stuck);
    struct arm_run later = {0};
    bool finished = (!differs || simulate_aside(&longer.arm, seed, &later, error)) &&
                    spend_allowances(&longer, seed, differs ? &later : run, error);
    for (size_t i = 0; i < arm->row_count; i++) {
        double *of = run->figures[i].of;
        const double *then = differs ? later.figures[i].of : of;
        if (longer.workloads[i].lasts) {
            of[FIGURE_LONG_RUN_SUCCESS] =
                fmin(of[FIGURE_SUCCESS_RATE], then[FIGURE_LONG_RUN_SUCCESS]);
            of[FIGURE_QUEUE_GROWS] = of[FIGURE_FALLS_BEHIND] = then[FIGURE_QUEUE_GROWS];
            of[FIGURE_OVERDRAWS] = then[FIGURE_OVERDRAWS];
            of[FIGURE_SLOWDOWN] = then[FIGURE_SLOWDOWN];
            of[FIGURE_STATE] = of[FIGURE_STATE] == STATE_COLLAPSED
                                   ? STATE_COLLAPSED
                                   : fmin(STATE_OVERLOADED, then[FIGURE_STATE]);
            free(longer.workloads[i].load.items);
        }
    }
    arm_run_free(&later);
    steady_free(&longer.arm);
    return finished;
}

bool arm_run_make(const struct scenario *arm, const struct run_options *options, uint64_t seed,
                  struct live_watch *watch, struct arm_run *run, struct error *error) {
    bool lasts = false;
    for (size_t i = 0; options->engine != ENGINE_LIVE && i < arm->row_count; i++) {
        lasts |= arm->rows[i].workload->lasts;
    }
    return simulate_arm(arm, options, seed, watch, run, error) &&
           (!lasts || outlast_events(arm, seed, run, error));
}
