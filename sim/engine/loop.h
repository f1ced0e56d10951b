/* Moves traffic through time. Several kinds of traffic share one key. */
#pragma once

#include "sim/engine/transport.h"
#include "sim/metrics/tally.h"

/* Some jobs, the strategy that runs them, and where their fate is counted. */
struct traffic {
    const struct workload *workload;
    const struct stack *stack;
    const struct endpoint *endpoints;
    size_t endpoint_count;
    uint64_t seed;
    struct tally *tally;
    uint64_t first_job; /* keeps its random draws apart from those of other traffic on the key */
};

/* What a run on the wall clock tells its caller. */
struct live_watch {
    struct histogram lateness; /* of the loop's own events, in the scenario's time */
    void (*on_jobs_ended)(void *context, int64_t count);
    void *context;
};

/* Runs every job to its end. On the wall clock an interrupt ends the run early, which is no
 * failure; `watch` is used only there. */
bool loop_run(const struct traffic *traffics, size_t count, struct transport *transport,
              struct live_watch *watch, struct error *error);
