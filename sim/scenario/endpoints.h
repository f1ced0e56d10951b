/* A scenario's `endpoints`: several servers, in order of preference, in place of one. */
#pragma once

#include "common/random.h"
#include "mockserver/model/config.h"
#include "sim/scenario/workload.h"
#include "strategies/host/stack.h"

enum { MOST_ENDPOINTS = 16 };

struct endpoint {
    const char *name;
    const char *model;    /* NULL: the workload's */
    struct prices prices; /* NaN: the workload's */
    struct server_config server;
};

/* Each endpoint's server, or the scenario's only one. */
struct servers {
    size_t count;
    const struct server_config *of[MOST_ENDPOINTS];
};

struct scenario;

extern const struct shape endpoint_shape;

/* With endpoints, it makes the scenario's `server` stand for them all in the arithmetic of loads:
 * it gets the sum of their limits and slots, and the first's dialect and latency. */
bool endpoints_resolve(const cJSON *json, struct scenario *scenario, struct error *error);

/* Whether the strategy's route fits the endpoints. */
bool endpoints_check_route(const struct list *endpoints, const struct stack *stack,
                           struct error *error);

struct servers scenario_servers(const struct scenario *scenario);

/* Their luck is independent. The first has the run's own seed, as a lone server does. */
static inline uint64_t endpoint_seed(uint64_t run_seed, size_t index) {
    enum { FIRST_LABEL = 1000 };
    return index ? random_derive(run_seed, FIRST_LABEL + index) : run_seed;
}

static inline const char *endpoint_model(const struct endpoint *endpoint,
                                         const struct workload *workload) {
    return endpoint->model ? endpoint->model : workload->model;
}

static inline struct prices endpoint_prices(const struct endpoint *endpoint,
                                            const struct workload *workload) {
    return isnan(endpoint->prices.input) ? workload->prices : endpoint->prices;
}

const struct limits_config *endpoint_limits(const struct endpoint *endpoint,
                                            const struct workload *workload);

/* Whether every call of the workload has a price. */
bool endpoints_have_prices(const struct list *endpoints, const struct workload *workload);
