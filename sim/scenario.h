/* A scenario, checked and ready to run. */
#ifndef SIM_SCENARIO_H
#define SIM_SCENARIO_H

#include "mockserver/config.h"
#include "sim/rule.h"
#include "sim/workload.h"
#include "strategies/stack.h"

enum { MOST_STRATEGIES = 200, MOST_RUNS = 10000 };

#define DEFAULT_STRATEGIES                                                                         \
    "[\"no-retry\", \"naive\", \"exponential\", \"sdk-default\", \"sdk-stacked\", "                \
    "\"full-jitter\", \"full-jitter-shared\", \"adaptive\"]"

struct scenario {
    const char *schema;
    const char *name;
    const char *description;
    struct server_config server;
    struct workload workload;
    struct list strategy_configs;
    const cJSON *expect;
    int64_t runs;

    cJSON *filled; /* the input with every default filled in; owns the strings */
    struct stack *stacks;
    size_t stack_count;
    struct rule *rules;
    size_t rule_count;
    struct trace trace;
};

extern const struct shape scenario_shape;

/* Opens no file. Messages start with the key's path. On failure there is nothing to free. */
bool scenario_read(const cJSON *json, struct scenario *scenario, struct error *error);

/* Loads the workload's trace, if it has one. Needed before a run. */
bool scenario_load_trace(struct scenario *scenario, struct error *error);

/* The limits on the workload's model. */
const struct limits_config *scenario_limits(const struct scenario *scenario);

void scenario_free(struct scenario *scenario);

#endif
