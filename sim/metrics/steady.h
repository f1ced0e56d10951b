/* A day's allowance outlasts any run, and so hides what happens once it is spent. Where a load that
 * lasts draws on one faster than it comes back, the same arm is run again with 1/1440 of that limit
 * each minute, or with a quota spent. That run shows the long run: retries, fallbacks and all. */
#pragma once

#include "sim/metrics/tally.h"
#include "sim/scenario/scenario.h"

/* The arm with endpoints of its own, whose limits may be changed. */
struct scenario steady_copy(const struct scenario *arm);
void steady_free(struct scenario *steady);

/* Spreads the daily limits that these tallies overdrew, and spends the quotas that will not last.
 * Returns whether there were any. */
bool steady_spread_overdrawn(struct scenario *steady, const struct tally *tallies);

/* Holds what a run says of the long run to the run with its allowances spent. */
void steady_hold(struct figures *figures, const struct figures *spent);
