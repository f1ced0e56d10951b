#include "sim/metrics/long_run.h"

#include <math.h>

/* The share of arrivals that piles up. A queue that is merely busy wanders by about the root of the
 * jobs, so it must grow by more than that in each of the last two thirds of the run. */
static double backlog_growth(const struct tally *tally) {
    const struct collapse_watch *watch = &tally->collapse;
    size_t minutes = (size_t)(tally->workload->duration_us / MINUTE_US);
    size_t third = minutes / 3;
    double growth[2] = {0};
    double arrived = 0;
    for (size_t i = 0; i < 2 * third && minutes - 1 - i < watch->capacity; i++) {
        const struct collapse_minute *minute = &watch->minutes[minutes - 1 - i];
        growth[i / third] += minute->due - minute->ended;
        arrived += minute->due;
    }
    return fmin(growth[0], growth[1]) > sqrt((double)tally->jobs)
               ? (growth[0] + growth[1]) / arrived
               : 0;
}

struct long_run long_run_of(const struct tally *tally, const struct figures *figures) {
    const struct collapse_watch *watch = &tally->collapse;
    const struct workload *workload = tally->workload;
    /* Jobs are whole, so they may stand for a little more time than the duration. */
    double span_s = (double)workload->jobs / (workload->rate_per_s * workload->scale);
    double overdraft = limits_utilisation(workload->limits, watch->unrefused, span_s);
    double unrefused = 1 - (double)watch->lost / (double)tally->jobs;
    double within_limits = overdraft > 1 + 1e-9 ? unrefused / overdraft : 1;
    double within_slots = 1 / fmax(1, workload->slot_utilisation - 1e-9);
    double growth = backlog_growth(tally);
    double success_rate = figures->of[FIGURE_SUCCESS_RATE];
    /* Of the jobs that must be lost in the long run, most were not. */
    bool queues = growth > 0 || success_rate > (1 + within_slots) / 2;
    return (struct long_run){
        .utilisation = isnan(workload->joint_utilisation)
                           ? limits_utilisation(workload->limits, watch->offered, span_s)
                           : workload->joint_utilisation,
        .success_rate = fmin(fmin(success_rate, 1 - growth), fmin(within_limits, within_slots)),
        .falls_behind = queues,
        .overdraws = !queues && success_rate > (1 + within_limits) / 2,
        .collapses = figures->of[FIGURE_COLLAPSED] > 0};
}

void long_run_merge(struct long_run *worst, struct long_run other) {
    worst->utilisation = fmax(worst->utilisation, other.utilisation);
    worst->success_rate = fmin(worst->success_rate, other.success_rate);
    worst->falls_behind |= other.falls_behind;
    worst->overdraws |= other.overdraws;
    worst->spends_allowance |= other.spends_allowance;
    worst->collapses |= other.collapses;
}
