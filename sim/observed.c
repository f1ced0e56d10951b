#include "sim/observed.h"

#include <math.h>

void observed_figures(const struct witness *witness, int64_t jobs, struct figures *figures) {
    double *of = figures->of;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        of[figure] = figure >= FIGURE_REPLIES && figure < FIGURE_GAVE_UP ? 0 : NAN;
    }
    int64_t last_us = 0;
    for (size_t i = 0; i < witness->count; i++) {
        const struct sighting *sighting = &witness->sightings[i];
        of[FIGURE_REPLIES + (sighting->abandoned ? CAUSE_TIMEOUT : sighting->cause)]++;
        last_us = larger(last_us, sighting->ended_us - witness->sightings->time_us);
    }
    of[FIGURE_JOBS] = (double)jobs;
    of[FIGURE_ATTEMPTS] = (double)witness->count;
    of[FIGURE_SUCCEEDED] = fmin(of[FIGURE_REPLIES + CAUSE_OK], of[FIGURE_JOBS]);
    of[FIGURE_SUCCESS_RATE] = of[FIGURE_SUCCEEDED] / of[FIGURE_JOBS];
    of[FIGURE_WASTED_CALLS] = of[FIGURE_ATTEMPTS] - of[FIGURE_SUCCEEDED];
    of[FIGURE_AMPLIFICATION] = of[FIGURE_ATTEMPTS] / of[FIGURE_JOBS];
    of[FIGURE_MAKESPAN] = seconds_of(last_us);
}
