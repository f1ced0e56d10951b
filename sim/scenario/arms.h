/* A scenario's rows. An arm is what runs together on one key: one strategy on the workload, or
 * every class of mixed traffic. Classes without a strategy take each listed one in turn. */
#pragma once

#include "sim/scenario/workload.h"
#include "strategies/host/stack.h"

enum { MOST_CLASSES = 16, MOST_STRATEGIES = 200 };

struct traffic_class {
    const char *name;
    const char *strategy;
    struct workload workload;
};

struct row {
    char *name;
    const char *arm_name;
    const char *class_name; /* NULL without classes */
    struct workload *workload;
    struct stack stack;
};

struct scenario;

extern const struct shape class_shape;

/* Sets the scenario's rows from its strategies and classes. */
bool arms_resolve(struct scenario *scenario, struct error *error);

/* The seed of a class's arrivals and sizes in a run. The first class has the run's own. */
static inline uint64_t class_seed(uint64_t run_seed, size_t place) {
    return run_seed + place;
}

/* Without a route, a row has only the first endpoint, and so only that one's limits. */
bool row_uses_all_endpoints(const struct row *row);
const struct limits_config *row_limits(const struct scenario *scenario, const struct row *row);

size_t arm_count(const struct scenario *scenario);

/* Whether a rule covers any of its rows. */
bool arm_has_rule(const struct scenario *arm);

/* The least success rate that the rules ask of the row; NaN if they are silent on it. */
double row_least_success(const struct scenario *scenario, const struct row *row);

/* A view of the scenario with one arm's rows. It owns nothing. */
struct scenario arm_alone(const struct scenario *scenario, size_t index);
