/* Failures that no limiter explains: a steady rate, and at most one span with a higher one, such as
 * an outage. The span is the one with the least cost (see score.h), among all on a grid. */
#pragma once

#include <stdbool.h>

enum { EPISODE_BINS = 600 };

/* The caller sets the times of the first and the last request, and zeroes the rest. */
struct episode_counts {
    double first_s;
    double last_s;
    double failed[EPISODE_BINS];
    double fine[EPISODE_BINS];
};

struct episode {
    double cost;
    double steady_rate;
    double rate; /* within the span; 0 without one */
    double from_s;
    double until_s; /* infinite if the log ends in it */
};

void episode_count(struct episode_counts *counts, double time_s, bool failed);
struct episode episode_find(const struct episode_counts *counts);
