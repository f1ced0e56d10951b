/* The event loop of every engine: it deals jobs to workers, asks their strategy what to do, and
 * hands attempts to a transport. Events at one instant run in the order in which they were
 * scheduled; arrivals count as scheduled before the run. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "sim/tally.h"
#include "sim/transport.h"
#include "sim/workload.h"
#include "strategies/stack.h"

/* Some jobs, the strategy that runs them, and where their fate is counted. */
struct traffic {
    const struct workload *workload;
    const struct stack *stack;
    enum dialect dialect;
    uint64_t seed;
    struct tally *tally;
};

/* Runs every job to its end under virtual time. */
bool driver_simulate(const struct traffic *traffic, struct transport *transport,
                     struct error *error);

#endif
