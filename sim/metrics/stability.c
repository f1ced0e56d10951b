/* Classes a run by its timeline, and by what arithmetic says of its load.
 *
 * Collapsed: retries tipped a load that fits into an overload that feeds itself.
 * Overloaded: the load is more than the limits, slots or workers allow, or its queue keeps growing.
 *
 * A run can serve more than can be sustained in two ways: from the allowance that it starts with,
 * and by queueing jobs until the arrivals stop. Neither lasts. So the long-run success rate is the
 * least of the run's own, the share that there is room for, and the share that is not piling up. */
#include "sim/metrics/tally.h"
#include "sim/scenario/demand.h"

enum { LEAST_BAD_MINUTES = 3 };

/* A load that fits can be this far over the limits for a few minutes by chance. */
#define CHANCE_PEAK 1.05
#define ROUNDING 1e-9

/* Less is no proof that a collapse outlives its trigger. */
#define STUCK_FOR_US (2 * MINUTE_US)

/* Harm is a share of hurt jobs this far above what was lost before. */
#define HARM 0.1

/* The last arrival of a load of whole minutes comes up to about this long before its end. */
#define LAST_GAP_US (5 * SECOND_US)

/* Takes the jobs that became due after the trouble, in order, and adds up (hurt - threshold). The
 * sum climbs while the harm lasts and falls after it, so its peak is the recovery; stray failures
 * do not move it. This is Page's CUSUM estimate of a change point ("Continuous Inspection Schemes",
 * 1954).
 *
 * Returns whether most jobs are still lost at the end, under a load that was served before. */
static bool find_recovery(const struct tally *tally, double *of) {
    const struct timeline *timeline = &tally->timeline;
    const struct calm *calm = &tally->calm;
    int64_t bin_us = timeline->bin_us;
    int64_t from_us = round_down(tally->workload->trouble_until_us, bin_us);
    int64_t bins = tally->last_due_us / bin_us + 1 - from_us / bin_us;
    double due = timeline_sum(timeline, JOBS_DUE, from_us, NEVER_US);
    if (!tally->workload->trouble_until_us || due < LEAST_JOBS_TO_TELL) {
        return false;
    }
    bool knows_calm = calm->ended >= LEAST_JOBS_TO_TELL;
    double lost_before = knows_calm ? 1 - (double)calm->latency.count / (double)calm->ended : 0;
    double threshold = lost_before + (1 - lost_before) * HARM;
    double peak = 0;
    int64_t bins_hurt = 0;
    int64_t sums[2] = {0};
    for (int64_t i = 0; i < bins; i++) {
        sums[0] += timeline->bins[from_us / bin_us + i][JOBS_HURT];
        sums[1] += timeline->bins[from_us / bin_us + i][JOBS_DUE];
        if ((double)sums[0] - threshold * (double)sums[1] > peak) {
            peak = (double)sums[0] - threshold * (double)sums[1];
            bins_hurt = i + 1;
        }
    }
    bool recovers = 10 * bins_hurt <= 9 * bins;
    of[FIGURE_RECOVERY] = recovers ? seconds_of(bins_hurt * bin_us) : NAN;
    of[FIGURE_UNRECOVERED] = !recovers;

    int64_t last_fifth_us = from_us + (bins - divide_up(bins, 5)) * bin_us;
    double before_per_us = (double)calm->due / (double)larger(1, tally->workload->trouble_from_us);
    double by_chance =
        1 + 3 / sqrt((double)calm->due); /* three standard errors of a Poisson count */
    return !recovers && knows_calm && lost_before < HARM && bins * bin_us >= STUCK_FOR_US &&
           due / (double)(bins * bin_us) <= before_per_us * by_chance &&
           2 * timeline_sum(timeline, JOBS_SELF_MADE, last_fifth_us, NEVER_US) >
               timeline_sum(timeline, JOBS_DUE, last_fifth_us, NEVER_US);
}

/* Of the jobs that were due in that time, in every class. */
static double utilisation_during(const struct scenario *arm, const struct tally *tallies,
                                 size_t place, int64_t from_us, int64_t until_us) {
    struct demand demand = {arm, .span_s = INFINITY, .outages_at_us = (from_us + until_us) / 2};
    for (size_t i = 0; i < arm->classes.count; i++) {
        demand.jobs_per_s[i] = timeline_sum(&tallies[i].timeline, JOBS_DUE, from_us, until_us) /
                               seconds_of(until_us - from_us);
    }
    return demand_utilisation(&demand, place).of_servers;
}

/* A job belongs to the minute in which it ended. By the minute in which it was due, the last
 * arrivals would look healthy only because the traffic behind them stops. UNSET without a collapse.
 */
static int64_t collapse_began_us(const struct scenario *arm, const struct tally *tallies,
                                 size_t place, bool is_stuck) {
    const struct tally *tally = &tallies[place];
    int64_t step_us = larger(MINUTE_US, tally->timeline.bin_us);
    int64_t end_us = round_down(tally->last_due_us + LAST_GAP_US, step_us);
    int64_t after_us = round_up(tally->workload->trouble_until_us, step_us);
    if (is_stuck && after_us < end_us &&
        utilisation_during(arm, tallies, place, after_us, end_us) < 1) {
        return tally->workload->trouble_until_us;
    }
    int64_t began_us = UNSET;
    int bad_minutes = 0;
    for (int64_t at_us = end_us - step_us; at_us >= 0; at_us -= step_us) {
        double ended = timeline_sum(&tally->timeline, JOBS_ENDED, at_us, at_us + step_us);
        if (ended > 0 &&
            2 * timeline_sum(&tally->timeline, JOBS_CROWDED_OUT, at_us, at_us + step_us) <= ended) {
            break;
        }
        bad_minutes += ended > 0;
        began_us = ended > 0 ? at_us : began_us;
    }
    return bad_minutes >= LEAST_BAD_MINUTES &&
                   utilisation_during(arm, tallies, place, 0, end_us) < 1 &&
                   utilisation_during(arm, tallies, place, began_us, end_us) < CHANCE_PEAK
               ? began_us
               : UNSET;
}

static double pile_up(const struct timeline *timeline, int64_t from_us, int64_t until_us) {
    return timeline_sum(timeline, JOBS_DUE, from_us, until_us) -
           timeline_sum(timeline, JOBS_ENDED, from_us, until_us);
}

/* The share of arrivals that piles up. A queue that is merely busy wanders by about the root of the
 * jobs times their `unevenness`, so it must grow by more than that in each of the last two thirds
 * after `from_us`. */
static double queue_growth(const struct tally *tally, int64_t from_us, double unevenness) {
    const struct timeline *timeline = &tally->timeline;
    int64_t step_us = larger(MINUTE_US, timeline->bin_us);
    int64_t end_us = round_down(tally->last_due_us + LAST_GAP_US, step_us);
    int64_t third_us = round_down(larger(0, end_us - from_us) / 3, step_us);
    double early = pile_up(timeline, end_us - 2 * third_us, end_us - third_us);
    double late = pile_up(timeline, end_us - third_us, end_us);
    return fmin(early, late) > sqrt((double)tally->jobs * unevenness)
               ? (early + late) / timeline_sum(timeline, JOBS_DUE, end_us - 2 * third_us, end_us)
               : 0;
}

/* A spike or an outage comes once, and says nothing of the long run. */
static double sum_in_calm(const struct tally *tally, const struct timeline *timeline,
                          enum timeline_series series) {
    int64_t from_us = round_down(tally->workload->trouble_from_us, larger(1, timeline->bin_us));
    return timeline_sum(timeline, series, 0, NEVER_US) -
           timeline_sum(timeline, series, from_us, tally->workload->trouble_until_us);
}

/* The calls that the run served, and the failures that went with them. A strategy may lose mainly
 * large jobs, so they are counted by what they ask of the tightest limit. */
static struct demand demand_served(const struct scenario *arm, const struct tally *tallies,
                                   const struct utilisation *offered) {
    struct demand demand = demand_lasting(arm);
    demand.outages_at_us = AFTER_ALL_US;
    enum limit tightest = 0;
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        tightest = offered->of_limit[limit] > offered->of_limit[tightest] ? limit : tightest;
    }
    for (size_t i = 0; i < arm->classes.count; i++) {
        double asked = (double)tallies[i].jobs * class_at(arm, i)->sizes->of_limit[tightest];
        demand.jobs_per_s[i] *= fmax(0, 1 - (double)tallies[i].lost_amounts[tightest] / asked);
    }
    for (size_t k = 0; k < arm->endpoints.count; k++) {
        double served = 0;
        double *in_vain = demand.in_vain_a_call[k];
        for (const struct tally *tally = tallies; tally < tallies + arm->classes.count; tally++) {
            in_vain[0] += sum_in_calm(tally, tally_timeline(tally, k), SERVED_IN_VAIN);
            in_vain[1] += sum_in_calm(tally, tally_timeline(tally, k), SENT_IN_VAIN);
            served += sum_in_calm(tally, tally_timeline(tally, k), SENT_SERVED);
        }
        in_vain[0] /= fmax(1, served);
        in_vain[1] /= fmax(1, served);
    }
    return demand;
}

static double share_kept(double success, double utilisation) {
    return utilisation > 1 + ROUNDING ? success / utilisation : 1;
}

/* Returns the load's utilisation. */
static double judge_long_run(const struct scenario *arm, const struct tally *tallies, size_t place,
                             double *of) {
    struct demand demand = demand_lasting(arm);
    struct utilisation offered = demand_utilisation(&demand, place);
    /* By Little's law, with backoff and all. It is below 0 without workers. */
    const struct sample *busy_s = &tallies[place].busy_s;
    double per_worker_s = demand.jobs_per_s[place] / (double)arm->rows[place].workload->workers;
    double of_workers = per_worker_s * fmax(0, busy_s->mean - sample_ci95(busy_s));
    /* Rare long jobs make workers that suffice fall behind at times: 1 + cv^2, as in Kingman. */
    bool suffice = per_worker_s > 0 && per_worker_s * (busy_s->mean - sample_ci95(busy_s) / 2) < 1;
    double unevenness =
        suffice ? 1 + busy_s->squares / (double)busy_s->count / pow(busy_s->mean, 2) : 1;
    demand = demand_served(arm, tallies, &offered);
    double of_slots =
        fmax(offered.of_workers, offered.of_servers > offered.of_limits ? offered.of_servers : 0);
    double success = of[FIGURE_SUCCESS_RATE];
    double overdraft = success > 0 ? demand_utilisation(&demand, place).of_limits : 0;
    double within_slots = fmin(1 / fmax(1, of_slots - ROUNDING), share_kept(success, of_workers));
    double within_limits = share_kept(success, overdraft);
    double growth =
        queue_growth(&tallies[place], tallies[place].workload->trouble_until_us, unevenness);
    /* Of the jobs that must be lost in the long run, most were not. */
    bool queues = growth > 0 || success > (1 + within_slots) / 2;
    queues |= success == 1 && offered.of_workers > 1 - ROUNDING; /* it wanders without bound */
    of[FIGURE_UTILISATION] = offered.of_limits;
    of[FIGURE_LONG_RUN_SUCCESS] =
        fmin(fmin(success, 1 - growth), fmin(within_limits, within_slots));
    of[FIGURE_QUEUE_GROWS] = of[FIGURE_FALLS_BEHIND] = queues;
    of[FIGURE_OVERDRAWS] = !queues && success > (1 + within_limits) / 2;
    return fmax(fmax(offered.of_servers, offered.of_workers), overdraft);
}

/* The same for arrivals that end, which may live off the limiters' first allowance. */
static double judge_arrivals(const struct scenario *arm, const struct tally *tallies, size_t place,
                             double *of) {
    const struct tally *tally = &tallies[place];
    struct demand demand = {arm, .span_s = seconds_of(tally->last_due_us)};
    for (size_t i = 0; i < arm->classes.count; i++) { /* a batch can wait */
        demand.jobs_per_s[i] =
            workload_is_batch(arm->rows[i].workload)
                ? 0
                : timeline_sum(&tallies[i].timeline, JOBS_DUE, 0, tally->last_due_us + 1) /
                      demand.span_s;
    }
    struct utilisation found = demand_utilisation(&demand, place);
    double utilisation = fmax(found.of_servers, found.of_workers);
    double left =
        pile_up(&tally->timeline, 0, round_down(tally->last_due_us, tally->timeline.bin_us));
    double in_flight = demand.jobs_per_s[place] * arm->rows[place].class->sizes->busy_s;
    demand.span_s = INFINITY; /* jobs that are left waiting have spent that allowance */
    found = demand_utilisation(&demand, place);
    of[FIGURE_QUEUE_GROWS] = (fmax(found.of_servers, found.of_workers) > 1 + ROUNDING ||
                              queue_growth(tally, 0, 1) > 0) &&
                             left > in_flight + sqrt((double)tally->jobs);
    return utilisation;
}

void stability_figures(const struct scenario *arm, const struct tally *tallies, size_t place,
                       struct figures *figures) {
    double *of = figures->of;
    const struct tally *tally = &tallies[place];
    int64_t began_us = collapse_began_us(arm, tallies, place, find_recovery(tally, of));
    of[FIGURE_COLLAPSED] = began_us != UNSET;
    of[FIGURE_COLLAPSE_BEGAN] = began_us == UNSET ? NAN : seconds_of(began_us);
    if (tally->last_due_us > 0 || tally->workload->lasts) {
        double utilisation =
            (tally->workload->lasts ? judge_long_run : judge_arrivals)(arm, tallies, place, of);
        of[FIGURE_STATE] = began_us != UNSET ? STATE_COLLAPSED
                           : utilisation > 1 + ROUNDING || of[FIGURE_QUEUE_GROWS] > 0
                               ? STATE_OVERLOADED
                               : STATE_STABLE;
    }
}
