/* Runs every strategy of a scenario several times. */
#ifndef SIM_COMPARISON_H
#define SIM_COMPARISON_H

#include "common/parallel.h"
#include "sim/scenario.h"

enum engine { ENGINE_HTTP, ENGINE_MEMORY };

extern const char *const engine_names[];

struct run_options {
    enum engine engine;
    uint64_t seed;
    struct parallel parallel;
};

struct comparison {
    struct summary *summaries; /* in the scenario's order */
    size_t count;
};

/* On failure there is nothing to free. */
bool comparison_run(const struct scenario *scenario, const struct run_options *options,
                    struct comparison *comparison, struct error *error);

/* The result's `strategies`. */
cJSON *comparison_json(const struct comparison *comparison, bool with_charts);

void comparison_free(struct comparison *comparison);

#endif
