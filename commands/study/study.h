/* What sweep, plan and tune share: many variants of one scenario. */
#pragma once

#include "sim/comparison.h"

struct study {
    const cJSON *json;
    const struct scenario *base; /* read from the JSON, with its traces loaded */
    struct run_options options;
};

/* `value` is JSON, or else plain text. */
struct change {
    const char *key;
    const char *value;
};

/* The base with these changes, ready to run. On failure there is nothing to free. */
bool study_variant(const struct study *study, const struct change *changes, size_t count,
                   struct scenario *variant, struct error *error);

/* The options for one of `tasks` that run side by side: no progress, and a share of the cores. */
struct run_options study_task_options(const struct study *study, size_t tasks);

/* A search's answer partly fits the noise of its own runs, so it must hold again on runs that the
 * search has not seen: so many, by what a run costs, from this seed. */
int64_t fresh_run_count(const struct scenario *scenario);
uint64_t fresh_seed(uint64_t seed);

bool scenario_has_queue(const struct scenario *scenario);

/* Such a run is no answer, whatever losses the rules allow, unless one is about collapses. */
bool collapses_in_queue(const struct scenario *scenario, const struct summary *summary);

/* The windows to try. The first change is none, and each other gives all servers one window. */
struct windows {
    const char *own; /* "mixed" where endpoints differ */
    bool are_given;
    size_t count;
    struct change changes[1 + WINDOW_COUNT];
};

struct windows windows_of(const struct scenario *scenario);

cJSON *rule_texts_json(const struct scenario *scenario);
