/* What run, sweep, plan, tune and explain share: asking what a scenario would do if it were
 * different. A change is a key and a value, as for --set, so every answer can be had again with
 * `run`. */
#pragma once

#include "sim/comparison.h"

struct study {
    const cJSON *json;
    const struct scenario *base; /* read from the JSON, with its traces loaded */
    struct run_options options;
    const cJSON *changes; /* to every variant, ahead of a question's own; may be NULL */
};

/* Changes are an object of values by key. `value` is JSON, or else plain text. */
void change_add(cJSON *changes, const char *value, const char *key_format, ...)
    __attribute__((format(printf, 3, 4)));

/* A new object with the changes of both, either of which may be NULL. */
cJSON *changes_joined(const cJSON *first, const cJSON *second);

/* The study for one of `tasks` that run side by side: no progress, and a share of the cores. */
struct study study_for_task(const struct study *study, size_t tasks);

/* The study for experiments beside a run, which may be on another engine. */
struct study study_in_memory(const struct study *study);

#define ALL_ARMS SIZE_MAX
#define LAST_ARM (SIZE_MAX - 1)

enum { LONGEST_KEY = 512 };

struct new_value {
    const char *key; /* NULL: none */
    double value;    /* NaN: null */
};

struct question {
    const cJSON *changes; /* may be NULL */
    size_t arm;
    int64_t runs;  /* 0: the scenario's */
    bool is_fresh; /* on seeds that no search has seen */
    int64_t first_run;
    bool stops_at_failure;
    struct new_value change; /* after the others */
    struct new_value sought; /* last of all */
};

/* The base with the question's changes, ready to run. On failure there is nothing to free. */
bool study_variant(const struct study *study, struct question question, struct scenario *variant,
                   struct error *error);

struct what_if {
    struct scenario variant;
    struct scenario arms; /* those that ran */
    struct comparison comparison;
};

/* Either way, free the outcome. `error` may be NULL. */
bool what_if(const struct study *study, struct question question, struct what_if *outcome,
             struct error *error);
void what_if_free(struct what_if *outcome);

/* Whether one arm meets the rules in each of those runs. It stops at the first that fails, and one
 * that cannot be made fails too. `kept` is optional; free it either way. */
struct judgement put_to_test(const struct study *study, struct question question,
                             struct what_if *kept);

/* A search's answer partly fits the noise of its own runs, so it must hold again on fresh seeds: so
 * many, by what a run costs. */
int64_t fresh_run_count(const struct scenario *scenario);
int64_t calls_a_run(const struct scenario *scenario);
uint64_t fresh_seed(uint64_t seed);

/* As a strategy's `concurrency`: so many that it never binds. */
#define UNCAPPED_CONCURRENCY 1000000

/* A setting that moves answers and that users seldom know, with another value that it may have. */
struct unknown {
    const char *key;
    char value[16];
    bool is_window;
    bool is_given;  /* only windows are tried all the same */
    bool compounds; /* with the window: `max_tokens`, unless the user ruled out the other windows */
    cJSON *changes;
};

struct unknowns {
    const char *own_window; /* "mixed" where endpoints differ */
    bool is_window_given;
    size_t count;
    size_t crossed_count; /* also counts the one that compounds, again under each other window */
    struct unknown of[2 * WINDOW_COUNT + 2];
};

/* Those that can matter in this scenario, windows first. */
struct unknowns unknowns_of(const struct scenario *scenario);
void unknowns_free(struct unknowns *unknowns);

/* A new item of `unknowns` in that object. */
cJSON *unknown_add(const struct unknown *unknown, cJSON *owner);

/* Adds `windows`, which has those of the `unknowns` that are windows. */
void unknowns_copy_windows(const cJSON *unknowns, cJSON *owner);
