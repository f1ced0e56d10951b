/* Runs every strategy of a scenario several times. */
#pragma once

#include "common/parallel.h"
#include "sim/metrics/summary.h"

enum engine { ENGINE_HTTP, ENGINE_MEMORY, ENGINE_LIVE };

extern const char *const engine_names[];

struct run_options {
    enum engine engine;
    uint64_t seed;
    struct parallel parallel;
    int64_t first_run;     /* of the seed's */
    bool stops_at_failure; /* of one arm; its summaries are then of no use */

    /* On the wall clock. */
    double speed;
    const struct target *target; /* NULL: a mock of the run's own */
    const char *const *clients;  /* shell commands, each of which gets a row */
    size_t client_count;
    bool intercepts; /* the mock is also the clients' proxy */
    struct tool_use *tools;
};

struct comparison {
    struct summary *summaries; /* in the scenario's order, and then the clients */
    size_t count;
    struct judgement
        hardest;  /* with `stops_at_failure`: that run, or else the one with least slack */
    cJSON *exits; /* by client: the `exit` of its row, if it has one */

    /* Of the live engine. */
    struct histogram lateness;
    int64_t unfinished_jobs; /* after an interrupt */
};

/* On failure there is nothing to free. */
bool comparison_run(const struct scenario *scenario, const struct run_options *options,
                    struct comparison *comparison, struct error *error);

/* The result's `strategies`. */
cJSON *comparison_json(const struct comparison *comparison, bool with_charts);

void comparison_free(struct comparison *comparison);
