/* One arm's search for one key: its scale of values, and what each value tried gave. */
#pragma once

#include "commands/search/search.h"
#include "commands/study/study.h"

#define MOST_WHOLE_VALUE INT64_C(10000000000)

struct trial {
    double value;
    bool passed;
    double success_rate; /* these two of the worst run of the worst row */
    double p99_s;
    double shortfall; /* how far the rules were missed, in parts of their bounds */
    uint64_t seed;    /* of a trial of one run */
    struct error why; /* the rule missed most, or why it could not run */
};

/* The caller sets the first group, and zeroes the rest. */
struct key_search {
    const struct study *study;
    struct run_options options;
    size_t arm;
    const char *key;            /* NULL to try the study as it is */
    struct change other_change; /* made to every trial; its key may be NULL */

    struct search search;
    bool starts_at_arithmetic; /* so a pass at its first step is an answer, and not its end */
    int64_t fresh_runs;        /* that the scenario can afford */
    struct trial *trials;
    size_t trial_count;
    size_t capacity;
};

/* A load or a hedge's delay is sought from the top, to three digits; anything else is a whole
 * number, from 1. Either way, later steps are easier on the rules. */
bool key_seeks_greatest(const char *key);

/* A value with which any scenario that has the key is valid. */
double key_probe_value(const char *key);

/* The multiple of an arm's mean load that its servers must carry; 0 unless the load lasts. */
double share_to_carry(const struct scenario *arm);

/* NaN for step -1. */
double key_search_value(const struct key_search *search, int64_t step);

/* The first step that is at least as easy as the value. */
int64_t key_search_step(const struct key_search *search, double value);

struct stretch key_search_run(struct key_search *search);

/* On the scenario's own runs. `answer` is optional, and gets `rows` and `bound`. */
struct trial key_search_try(const struct key_search *search, double value, cJSON *answer);

/* On one of the runs that the search has not seen. */
struct trial key_search_try_fresh(const struct key_search *search, double value, int64_t run);

/* Keeps a trial, unless its value was tried before. */
void key_search_add_trial(struct key_search *search, struct trial trial);

void key_search_free(struct key_search *search);
