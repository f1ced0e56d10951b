/* Some jobs, the strategy that runs them, and where their fate is counted. */
#pragma once

#include "sim/metrics/tally.h"
#include "sim/scenario/scenario.h"

struct traffic {
    const struct workload *workload;
    const struct stack *stack;
    const struct endpoint *endpoints;
    size_t endpoint_count;
    uint64_t seed;
    struct tally *tally;
    uint64_t first_job; /* keeps its random draws apart from those of other traffic on the key */
};

static inline void traffic_address(const struct traffic *traffic, size_t index,
                                   struct request *request) {
    endpoint_address(&traffic->endpoints[index], traffic->workload, request);
}
