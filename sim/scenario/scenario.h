/* A scenario, checked and ready to run: a list of endpoints and a list of classes of traffic. A
 * lone `server` or `workload` is read as a list of one, which has no name.
 *
 * An arm is what runs together: every class, each with its own strategy or else the one being
 * tried. A row is one class in one arm. */
#pragma once

#include "common/random.h"
#include "mockserver/model/config.h"
#include "sim/scenario/rule.h"
#include "sim/scenario/workload.h"
#include "strategies/host/stack.h"

enum {
    MOST_ENDPOINTS = 16,
    MOST_CLASSES = 16,
    MOST_STRATEGIES = 200,
    MOST_RUNS = 10000,
    MOST_RULES = 1000
};

#define DEFAULT_STRATEGIES                                                                         \
    "[\"no-retry\", \"naive\", \"exponential\", \"sdk-default\", \"sdk-patient\", "                \
    "\"sdk-stacked\", \"full-jitter\", \"full-jitter-shared\", \"adaptive\"]"

/* The name of the arm in which every class has its own strategy. */
#define ALL_CLASSES "all classes"

/* Where an endpoint or a class is in the scenario's JSON. */
struct place {
    char prefix[224]; /* of its keys: "endpoints.east.", or "" */
    cJSON *filled;    /* the object that has its `server` or `workload` */
};

struct endpoint {
    const char *name;
    const char *model;    /* NULL: the workload's */
    struct prices prices; /* NaN: the workload's */
    struct server_config server;
    struct place place;
    bool latency_given; /* or else a trace's durations are */
    bool count_failed_given;
};

/* What a job takes at one endpoint, on average. */
struct job_size {
    double of_limit[LIMIT_SLICE];
    double busy_s; /* without other load */
};

struct traffic_class {
    const char *name;
    const char *strategy;
    struct workload workload;
    struct place place;
    struct trace trace; /* if the scenario owns it */
    struct job_size sizes[MOST_ENDPOINTS];
};

struct row {
    char *name;
    const char *arm_name;
    const struct traffic_class *class;
    struct workload *workload;
    struct stack stack;
};

struct scenario {
    const char *schema;
    const char *name;
    const char *description;
    struct list endpoints; /* in order of preference */
    struct list classes;
    struct list strategy_configs;
    const cJSON *expect;
    int64_t runs;

    cJSON *filled;    /* the input with every default filled in; owns the strings */
    struct row *rows; /* arm after arm */
    size_t row_count;
    struct rule *rules;
    size_t rule_count;
    bool is_on_wall_clock;
};

extern const struct shape scenario_shape;
extern const struct shape endpoint_shape;
extern const struct shape class_shape;

/* Opens no file. Messages start with the key's path. On failure there is nothing to free. */
bool scenario_read(const cJSON *json, struct scenario *scenario, struct error *error);
void scenario_free(struct scenario *scenario);

/* One of these is needed before a run. `from` must have the same trace files, and outlive it. */
bool scenario_load_traces(struct scenario *scenario, struct error *error);
bool scenario_borrow_traces(struct scenario *scenario, const struct scenario *from,
                            struct error *error);

/* Sets a result's `scenario` and `limits`. */
void scenario_describe(const struct scenario *scenario, cJSON *result);

/* Cuts each load that lasts to DEFAULT_JOBS, for the wall clock, where an hour is an hour. */
void scenario_shorten_lasting(struct scenario *scenario);

static inline struct endpoint *endpoint_at(const struct scenario *scenario, size_t index) {
    return (struct endpoint *)scenario->endpoints.items + index;
}

static inline struct traffic_class *class_at(const struct scenario *scenario, size_t index) {
    return (struct traffic_class *)scenario->classes.items + index;
}

struct servers {
    size_t count;
    const struct server_config *of[MOST_ENDPOINTS];
};

struct servers scenario_servers(const struct scenario *scenario);
bool scenario_has_queue(const struct scenario *scenario);

/* Their luck is independent. The first has the run's own seed. */
static inline uint64_t endpoint_seed(uint64_t run_seed, size_t index) {
    enum { FIRST_LABEL = 1000 };
    return index ? random_derive(run_seed, FIRST_LABEL + index) : run_seed;
}

/* The seed of a class's arrivals and sizes in a run. The first class has the run's own. */
static inline uint64_t class_seed(uint64_t run_seed, size_t place) {
    return run_seed + place;
}

static inline const char *endpoint_model(const struct endpoint *endpoint,
                                         const struct workload *workload) {
    return endpoint->model ? endpoint->model : workload->model;
}

static inline void endpoint_address(const struct endpoint *endpoint,
                                    const struct workload *workload, struct request *request) {
    request->dialect = endpoint->server.dialect;
    request->charging = endpoint->server.charging;
    request->model = endpoint_model(endpoint, workload);
}

static inline struct prices endpoint_prices(const struct endpoint *endpoint,
                                            const struct workload *workload) {
    return isnan(endpoint->prices.input) ? workload->prices : endpoint->prices;
}

/* The limits on the workload's model there. */
const struct limits_config *endpoint_limits(const struct endpoint *endpoint,
                                            const struct workload *workload);

/* Sets the scenario's rows from its strategies and classes. */
bool arms_resolve(struct scenario *scenario, struct error *error);
size_t arm_count(const struct scenario *scenario);

/* A view of the scenario with one arm's rows. It owns nothing. */
struct scenario arm_alone(const struct scenario *scenario, size_t index);

/* Whether a rule covers any of its rows. */
bool arm_has_rule(const struct scenario *arm);

/* Without a route, a strategy has only the first endpoint. */
size_t endpoints_reached(const struct stack *stack, size_t count);

/* One limit of the endpoints that a row reaches, added up; UNSET if they do not add. */
int64_t row_limit(const struct scenario *scenario, const struct row *row, enum limit limit);

/* The least success rate that the rules ask of the row; NaN if they are silent on it. */
double row_least_success(const struct scenario *scenario, const struct row *row);
