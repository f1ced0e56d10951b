/* What a run says about a load that goes on for ever.
 *
 * A run can serve more than the limits sustain in two ways: from the allowance that it starts with,
 * and by queueing jobs until the arrivals stop. Neither lasts. So the long-run success rate is the
 * least of: the run's own; the share that the tightest limit has room for; and the share that is
 * not piling up in a queue. */
#pragma once

#include "sim/metrics/tally.h"

struct long_run {
    double utilisation; /* what the jobs ask of the tightest limit, as a multiple of it */
    double success_rate;
    bool falls_behind; /* its queue grows without end, so latency has no bound */
    bool overdraws;    /* the run ended before a limit told, so no figure of it will last */
    bool collapses;
    bool spends_allowance; /* at some endpoint: see room.h */
};

struct long_run long_run_of(const struct tally *tally, const struct figures *figures);

/* Keeps the worse of each figure. Start from NaNs. */
void long_run_merge(struct long_run *worst, struct long_run other);
