#include "sim/programs/observed.h"

#include <math.h>

void observed_request(struct tally *tally, const struct observation *observation) {
    tally_attempt(tally, &observation->request, observation->time_us, cause_seen(observation),
                  observation->delivered_tokens);
    tally->last_end_us = larger(tally->last_end_us, observation->ended_us);
}

static void set_succeeded(double *of, double succeeded) {
    of[FIGURE_SUCCEEDED] = succeeded;
    of[FIGURE_GOODPUT] = of[FIGURE_MAKESPAN] > 0 ? succeeded / of[FIGURE_MAKESPAN] : NAN;
}

void observed_traffic_figures(const struct tally *tally, struct figures *figures) {
    double *of = figures->of;
    tally_figures(tally, NULL, figures);
    set_succeeded(of, of[FIGURE_REPLIES + CAUSE_OK]);
    of[FIGURE_WASTED_CALLS] = of[FIGURE_ATTEMPTS] - of[FIGURE_SUCCEEDED];
    of[FIGURE_JOBS] = NAN;
    for (enum figure_id figure = FIGURE_GAVE_UP; figure < FIGURE_COUNT; figure++) {
        of[figure] = NAN;
    }
}

struct job_count observed_batch(const struct observer *observer, struct batch batch,
                                struct tally *tally, struct figures *figures) {
    for (size_t i = 0; i < observer->count; i++) {
        struct observation observation = observer->observations[i];
        observation.time_us -= observer->observations->time_us;
        observation.ended_us -= observer->observations->time_us;
        observed_request(tally, &observation);
    }
    struct job_count count = count_jobs(observer, batch, &tally->latency);
    observed_traffic_figures(tally, figures);
    double *of = figures->of;
    of[FIGURE_NEVER_SENT] = (double)count.never_sent;
    of[FIGURE_WASTED_CALLS] += (double)count.spare_answers;
    set_succeeded(of, count.succeeded == UNSET ? NAN : (double)count.succeeded);
    if (count.succeeded != UNSET) {
        of[FIGURE_JOBS] = (double)batch.jobs;
        of[FIGURE_SUCCESS_RATE] = of[FIGURE_SUCCEEDED] / of[FIGURE_JOBS];
        of[FIGURE_AMPLIFICATION] = of[FIGURE_ATTEMPTS] / of[FIGURE_JOBS];
    }
    return count;
}
