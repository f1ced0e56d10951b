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
 * lasts draws on one faster than it comes back, the same arm is run again with 1/1440 of that limit
 * each minute, or with a quota spent. That run shows the long run: retries, fallbacks and all. */

/* Providers renew a quota each month. */
enum { QUOTA_DAYS = 30 };

/* An arm with endpoints and workloads of its own, which may be changed. */
struct steady {
    struct scenario arm;
    struct row rows[MOST_CLASSES];
    struct workload workloads[MOST_CLASSES];
};

static void steady_init(struct steady *steady, const struct scenario *arm) {
    steady->arm = *arm;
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

/* At the run's calls for each job: what the loads that last take of a limit each day, or what the
 * others take once. */
static double amount_drawn(const struct scenario *arm, const struct tally *tallies, size_t endpoint,
                           const struct limits_config *limits, enum limit limit, bool once) {
    struct demand demand = demand_lasting(arm);
    bool counts_failed =
        limit_counts_requests(limit) && endpoint_at(arm, endpoint)->server.count_failed;
    for (size_t i = 0; i < arm->classes.count; i++) {
        const struct tally *tally = &tallies[i];
        const int64_t *replies =
            tally->endpoints ? tally->endpoints[endpoint].counts.replies : tally->replies;
        int64_t counted = replies[CAUSE_OK];
        for (enum cause cause = CAUSE_OK + 1; counts_failed && cause < CAUSE_NOT_SENT; cause++) {
            counted += replies[cause];
        }
        double jobs_per_s =
            once ? !arm->rows[i].workload->lasts * (double)tally->jobs / seconds_of(DAY_US)
                 : demand.jobs_per_s[i];
        demand.jobs_per_s[i] = jobs_per_s * (double)counted /
                               (double)larger(1, tally->jobs * arm->rows[i].workload->calls);
    }
    return round(demand_amount(&demand, limits, endpoint, limit));
}

/* Spreads what these tallies left of the daily limits that they overdrew, and spends the quotas
 * that will not last. Returns whether there were any. */
static bool steady_spread_overdrawn(struct scenario *steady, const struct tally *tallies) {
    bool any = false;
    for (size_t i = 0; i < steady->endpoints.count * steady->classes.count; i++) {
        size_t endpoint = i / steady->classes.count;
        struct server_config *server = &endpoint_at(steady, endpoint)->server;
        struct limits_config *limits = (struct limits_config *)endpoint_limits(
            endpoint_at(steady, endpoint), steady->rows[i % steady->classes.count].workload);
        /* A bucket refills during the day, so what was taken once is no loss to the others. */
        bool refills = server_counting(server, server->dialect).window == WINDOW_BUCKET;
        for (enum limit limit = LIMIT_RPD; limit < LIMIT_SLICE; limit++) {
            int64_t *daily = &limits->size[limit];
            int64_t *each_minute = &limits->size[limit == LIMIT_RPD ? LIMIT_RPM : LIMIT_TPM];
            int64_t *total = limit == LIMIT_RPD ? &server->quota.requests : &server->quota.tokens;
            double drawn = amount_drawn(steady, tallies, endpoint, limits, limit, false);
            double once = amount_drawn(steady, tallies, endpoint, limits, limit, true);
            if (*total > 0 && server->quota.restore_at_us == UNSET &&
                QUOTA_DAYS * drawn + once > (double)*total) {
                *total = 0;
                any = true;
            }
            int64_t left = larger(0, *daily - (refills ? 0 : (int64_t)once));
            if (*daily != UNSET && drawn > (double)left) {
                int64_t share = larger(1, left / (DAY_US / MINUTE_US));
                *each_minute = *each_minute == UNSET ? share : smaller(*each_minute, share);
                *daily = UNSET;
                any = true;
            }
        }
    }
    return any;
}

/* Holds what a run says of the long run to the run with its allowances spent. */
static void steady_hold(struct figures *figures, const struct figures *spent) {
    double *of = figures->of;
    const double *refused = &of[FIGURE_REFUSED_BY];
    bool was_felt =
        refused[LIMIT_RPD] + refused[LIMIT_TPD] > 0 &&
        2 * of[FIGURE_REPLIES + CAUSE_RATE_LIMIT] > spent->of[FIGURE_REPLIES + CAUSE_RATE_LIMIT];
    of[FIGURE_LONG_RUN_SUCCESS] =
        fmin(of[FIGURE_LONG_RUN_SUCCESS], spent->of[FIGURE_LONG_RUN_SUCCESS]);
    of[FIGURE_QUEUE_GROWS] = of[FIGURE_FALLS_BEHIND] = spent->of[FIGURE_QUEUE_GROWS];
    of[FIGURE_OVERDRAWS] = fmax(of[FIGURE_OVERDRAWS], !was_felt);
    if (of[FIGURE_STATE] == STATE_STABLE && spent->of[FIGURE_STATE] != STATE_STABLE) {
        of[FIGURE_STATE] = STATE_OVERLOADED;
    }
}

/* Holds the long run's figures to a run without the daily allowances that were overdrawn. What
 * spills over may overdraw another, and so on. */
static bool spend_allowances(struct steady *steady, uint64_t seed, struct arm_run *run,
                             struct error *error) {
    struct arm_run spent = {0};
    bool finished = true;
    while (finished &&
           steady_spread_overdrawn(&steady->arm, (spent.count ? &spent : run)->tallies)) {
        for (size_t i = 0; i < run->count; i++) { /* what was taken once is already left out */
            steady->workloads[i].jobs = steady->workloads[i].lasts ? steady->workloads[i].jobs : 1;
        }
        finished = simulate_aside(&steady->arm, seed, &spent, error);
    }
    for (size_t i = 0; finished && i < spent.count; i++) {
        if (steady->workloads[i].lasts) {
            steady_hold(&run->figures[i], &spent.figures[i]);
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
