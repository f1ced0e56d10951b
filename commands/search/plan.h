/* For each strategy, the least of a resource, the greatest load or the cheapest tier that meets the
 * rules. */
#pragma once

#include "commands/search/search.h"
#include "commands/study/study.h"

struct plan_request {
    const char *key;      /* that is sought, or else */
    const char *tiers;    /* the path of a list of them, for */
    const char *endpoint; /* which may be NULL */
    bool tries_unknowns;
    void (*on_bracket)(const char *words); /* as a search narrows; from any thread */
};

/* Each adds `find`, `seeks`, `rules` and `answers` to the result. Without one, it only checks the
 * request. */
bool plan_key(const struct study *study, const struct plan_request *request, cJSON *result,
              struct error *error);
bool plan_tiers(const struct study *study, const struct plan_request *request, cJSON *result,
                struct error *error);

/* The rest is for the files of the two. */

#define MOST_WHOLE_VALUE INT64_C(10000000000)

struct trial {
    double value;
    struct judgement judgement;
    uint64_t fingerprint; /* as in a `step_result` */
};

/* One arm's search for one key. The caller sets the first group, and zeroes the rest. */
struct key_search {
    struct study study;
    size_t arm;
    const char *key; /* NULL to try the study as it is */
    void (*on_bracket)(const char *words);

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

/* Besides a strategy's. The limits come first, in their order, and then the capacity. */
extern const char *const findable_keys[];

/* "server.rpm" for "endpoints.east.server.rpm", and "workload.rate" for a class's. */
const char *key_plain(const char *key);

/* The limit that it is, LIMIT_SLICE for the capacity, or else below 0. */
int key_limit(const char *key);

/* NaN for step -1. */
double key_search_value(const struct key_search *search, int64_t step);

/* The first step that is at least as easy as the value. */
int64_t key_search_step(const struct key_search *search, double value);

struct stretch key_search_run(struct key_search *search);

/* By arithmetic, and then on the scenario's own runs. `answer` is optional, and gets `rows` and
 * `bound`. */
struct trial key_search_try(const struct key_search *search, double value, cJSON *answer);

/* On so many fresh seeds, from the one at `first_run`. */
struct trial key_search_confirm(const struct key_search *search, double value, int64_t first_run,
                                int64_t runs);

/* Keeps a trial, unless its value was tried before. */
void key_search_add_trial(struct key_search *search, struct trial trial);

/* By experiment: the keys that, lifted alone, let a failing value pass. */
cJSON *key_search_binds(const struct key_search *search, double failing_value, bool has_answer);
void key_search_free(struct key_search *search);

/* The multiple of an arm's mean load that there must be room for; 0 unless a load lasts. A strategy
 * that `loses_none` needs room for all, whatever losses the rules allow. */
double share_to_carry(const struct scenario *arm, bool loses_none);

/* The part of the mean load that could be added to it. Below 0, it cannot last. */
double arithmetic_headroom(const struct scenario *arm);

/* The least of a limit, the capacity or the workers that carries `share` of the mean load, or the
 * most load that those carry; NaN if there is none. `arm` has `key` at `value`. A batch has a mean
 * load only under a rule on its makespan, and with `lasting`, only loads that last count. */
double arithmetic_bound(const struct scenario *arm, const char *key, double value, double share,
                        bool lasting);

struct confirmed {
    double value; /* NaN if none held */
    double spread;
    int64_t fresh_runs;
    struct trial failure; /* without a value: the run that no value could mend */
};

/* Turns the edge that a search found into a value that holds on other seeds. */
struct confirmed confirm_edge(const struct key_search *search, struct stretch works);
