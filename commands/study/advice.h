/* What a comparison's figures mean, found by experiment. */
#pragma once

#include "commands/study/study.h"

enum ranking_decider {
    BY_SUCCESS,
    BY_COLLAPSE,
    BY_LATENCY,
    BY_WASTE,
    BY_NOTHING,
    NO_TROUBLE,
    NO_SUCCESS
};

/* An arm, or a real program. */
struct contender {
    struct summary summary;
    size_t arm;
    double p99_s;
    double calls;
};

struct ranking {
    struct contender *order; /* the best, then the best of the rest, and so on; never the oracle */
    size_t count;
    bool has_winner;
    enum ranking_decider decided_by;
    bool beyond_noise;
};

struct ranking rank(const struct scenario *scenario, const struct comparison *comparison);
void ranking_free(struct ranking *ranking);

/* Whether `other` did about as well as `best`. */
bool ranks_level(const struct contender *best, const struct contender *other);

/* Adds `advice` to the result when two strategies or more were compared. With `experiments`, it
 * also adds `oversize`, `oracle` and `unknowns`, and the rows' bottlenecks and cures. */
void advice_add(const struct study *study, const struct comparison *comparison, bool experiments,
                cJSON *result);

/* Adds `oracle` to the result, and to each of its rows the makespan against it. Adds nothing when
 * the oracle cannot finish within the limits of a run. */
void advice_add_oracle(const struct study *study, struct question question, cJSON *result);

/* Adds `unknowns`: the rows and the rules under each. `winner` may be NULL. */
void advice_add_unknowns(const struct study *study, struct question question, const char *winner,
                         cJSON *result);

/* Adds `bottleneck` to each of `rows` (the comparison's, as JSON) in which the client, and not the
 * provider, sets the pace. */
void bottlenecks_add(const struct study *study, const struct scenario *scenario,
                     const struct comparison *comparison, cJSON *rows);
