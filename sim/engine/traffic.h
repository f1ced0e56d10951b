/* Some jobs, the strategy that runs them, and where their fate is counted. */
#pragma once

#include "sim/metrics/tally.h"
#include "sim/scenario/endpoints.h"

struct traffic {
    const struct workload *workload;
    const struct stack *stack;
    const struct dialect *dialect;
    uint64_t seed;
    struct tally *tally;
    uint64_t first_job; /* keeps its random draws apart from those of other traffic on the key */
    const struct endpoint *endpoints; /* NULL for a lone server */
    size_t endpoint_count;
};

static inline void traffic_address(const struct traffic *traffic, size_t index,
                                   struct request *request) {
    if (traffic->endpoints) {
        const struct endpoint *endpoint = &traffic->endpoints[index];
        request->dialect = endpoint->server.dialect;
        request->charging = endpoint->server.charging;
        request->model = endpoint_model(endpoint, traffic->workload);
    }
}
