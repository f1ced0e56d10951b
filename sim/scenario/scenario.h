/* A scenario, checked and ready to run. */
#pragma once

#include "mockserver/model/config.h"
#include "sim/scenario/arms.h"
#include "sim/scenario/endpoints.h"
#include "sim/scenario/rule.h"

enum { MOST_RUNS = 10000, MOST_RULES = 1000 };

#define DEFAULT_STRATEGIES                                                                         \
    "[\"no-retry\", \"naive\", \"exponential\", \"sdk-default\", \"sdk-patient\", "                \
    "\"sdk-stacked\", \"full-jitter\", \"full-jitter-shared\", \"adaptive\"]"

struct scenario {
    const char *schema;
    const char *name;
    const char *description;
    struct server_config server; /* with endpoints: see endpoints_resolve */
    struct list endpoints;       /* of struct endpoint */
    struct workload workload;
    struct list classes; /* of struct traffic_class */
    struct list strategy_configs;
    const cJSON *expect;
    int64_t runs;

    cJSON *filled;    /* the input with every default filled in; owns the strings */
    struct row *rows; /* arm after arm */
    size_t row_count;
    size_t rows_per_arm;
    struct rule *rules;
    size_t rule_count;
    bool is_on_wall_clock;
    bool sets_latency;                 /* or else a trace's durations may */
    struct trace traces[MOST_CLASSES]; /* those that it owns, by place in an arm */
};

extern const struct shape scenario_shape;

/* Opens no file. Messages start with the key's path. On failure there is nothing to free. */
bool scenario_read(const cJSON *json, struct scenario *scenario, struct error *error);

/* One of these is needed before a run. `from` must have the same trace files, and outlive it. */
bool scenario_load_traces(struct scenario *scenario, struct error *error);
bool scenario_borrow_traces(struct scenario *scenario, const struct scenario *from,
                            struct error *error);

/* Cuts each load that lasts to DEFAULT_JOBS, for the wall clock, where an hour is an hour. */
void scenario_shorten_lasting(struct scenario *scenario);

/* Of an answer with so many tokens, on average, and without other load. */
double scenario_mean_latency_s(const struct scenario *scenario, double input_tokens,
                               double output_tokens);

/* The limits on the workload's model. */
const struct limits_config *scenario_limits(const struct scenario *scenario,
                                            const struct workload *workload);

void scenario_free(struct scenario *scenario);
