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

struct confirmed {
    double value; /* NaN if none held */
    double spread;
    int64_t fresh_runs;   /* that it took */
    struct trial failure; /* without a value: the run that no value could mend */
};

/* One arm's search for one key, under one unknown or none. The caller sets the first group, and
 * zeroes the rest. */
struct key_search {
    struct study study;
    size_t arm;
    const char *key; /* NULL to try the study as it is */
    void (*on_bracket)(const char *words);
    const cJSON *changes; /* after the study's; may be NULL */

    struct search scale;
    struct stretch works;
    bool is_unbounded;  /* even the hardest value passes, and arithmetic sets no bound */
    int64_t fresh_runs; /* that the scenario can afford */
    struct confirmed confirmed;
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
bool key_is_limit(const char *key);

/* NaN for step -1. */
double key_search_value(const struct key_search *search, int64_t step);

/* Finds what `works` in the scenario's own runs. Free `scale.tried`. */
void key_search_run(struct key_search *search);

/* Turns the edge of that into a value that holds on other seeds. */
struct confirmed confirm_edge(const struct key_search *search);

/* By arithmetic, and then on the scenario's own runs. `answer` is optional, and gets `rows` and
 * `bound`. */
struct judgement key_search_try(const struct key_search *search, double value, cJSON *answer);

/* On so many fresh seeds, from the one at `first_run`. */
struct judgement key_search_confirm(const struct key_search *search, double value,
                                    int64_t first_run, int64_t runs);

/* By experiment: the keys that, lifted alone, let a failing value pass. */
cJSON *key_search_binds(const struct key_search *search, double failing_value, bool has_answer);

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
