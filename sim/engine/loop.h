/* Moves traffic through time. Several kinds of traffic share one key. */
#pragma once

#include "sim/engine/transport.h"
#include "sim/metrics/tally.h"

#include <stdbool.h>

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

/* Rules that hold in every run, and are checked in every build: time never goes back, every job
 * ends once, and every attempt is accounted for.
 *
 * A breach is a bug in retrylab, and no figure can be trusted after one. It ends the process rather
 * than return an error, because a search takes a failed run for a value that does not work, and
 * would go on to print an answer. */
/* The command for a breach to print; it is not copied. Without one, as in a fuzzer, a breach
 * aborts. */
void invariant_set_replay(const char *command);

_Noreturn void invariant_breach(const char *rule) __attribute__((cold));

static inline void invariant(bool holds, const char *rule) {
    if (!holds) {
        invariant_breach(rule);
    }
}
