/* The candidates that one `tune` has tried, and what their runs showed. */
#pragma once

#include "commands/search/candidates.h"
#include "commands/study/study.h"

#include <math.h>
#include <pthread.h>

/* On fresh seeds. NARROW met the rules in every run, but came too close to breaking one. */
enum confirmation { UNTRIED, REJECTED, NARROW, CONFIRMED };

/* For one family. */
enum { MOST_CONFIRMATIONS = 10 };

struct candidate {
    struct lineage *lineage;
    struct rungs rungs;
    cJSON *settings;
    struct figures mean; /* of the search's runs */
    double slack;        /* in those */
    double overload;     /* the load as a multiple of the limits, if that rules out any answer */
    bool is_searched;
    size_t hard_runs; /* of its lineage's, that `slack` also counts */
    bool has_neighbours;

    enum confirmation confirmation;
    double fresh_slack;
    uint64_t worst_seed;      /* whose first run broke a rule, or came nearest to it */
    bool ran_out_of_attempts; /* some job did, on fresh seeds */
    bool has_no_slack;        /* one lost job would break a rule, and runs differ */
    cJSON *fresh_rows;
};

/* The search within one family. */
struct lineage {
    struct family family;
    double wanted_slack;                     /* rises as fresh seeds reject its candidates */
    uint64_t hard_seeds[MOST_CONFIRMATIONS]; /* of the runs that did so */
    size_t hard_count;
    size_t candidate_count;
    double calls; /* that the search has simulated */
    bool is_finished;
    struct candidate *answer;
};

struct tuning {
    const struct study *study;
    int64_t search_runs;
    int64_t fresh_runs;
    struct candidate **candidates;
    size_t count;
    size_t capacity;

    /* Progress, in batches of runs. */
    pthread_mutex_t lock;
    size_t batches_done;
    size_t batches_expected;
};

static inline bool meets(const struct candidate *candidate) {
    return candidate->slack >= 0;
}

static inline double waste(const struct candidate *candidate) {
    return candidate->mean.of[FIGURE_WASTED_CALLS];
}

struct tuning tuning_open(const struct study *study);
void tuning_close(struct tuning *tuning);

/* From now on a candidate gets fewer runs, if they are long. All run again, to stay comparable. */
void tuning_shorten_search(struct tuning *tuning);

/* The candidate nearest these rungs, which is added if it is new. */
struct candidate *tuning_add(struct tuning *tuning, struct lineage *lineage, struct rungs rungs);

/* Runs the candidates that are new, and tries those that meet the rules on the hard runs. */
bool tuning_search(struct tuning *tuning, struct error *error);

/* Runs it on the scenario's own seeds and on so many fresh ones, or until it breaks a rule. */
bool tuning_confirm(struct tuning *tuning, struct candidate *candidate, int64_t runs,
                    struct error *error);

/* Below 0 if `a` wastes less, or else succeeds more, is quicker or is nearer its defaults. */
int by_merit(const struct candidate *a, const struct candidate *b);

/* Of the family's candidates that fresh seeds have not seen, the most promising after `after`, or
 * (NULL) of all. */
struct candidate *next_leader(const struct tuning *tuning, const struct lineage *lineage,
                              const struct candidate *after);

/* Tries the neighbours of the leaders, until they have none that is new. */
bool climb(struct tuning *tuning, const struct lineage *lineage, struct error *error);

/* Sets the lineage's `answer`, if fresh seeds confirm one. */
bool find_answer(struct tuning *tuning, struct lineage *lineage, struct error *error);

/* The changes that list the candidate as the last of the strategies, since it may extend one of
 * them. */
cJSON *candidate_changes(const struct tuning *tuning, const struct candidate *candidate);

/* It runs nothing. */
bool tune_check(const struct study *study, struct error *error);

/* Searches strategies and their settings for the fewest wasted calls that meet the rules. Adds
 * `rules`, `candidates`, `winner`, `confirmation`, `libraries` and `strategies`. */
bool tune_run(const struct study *study, bool tries_unknowns, cJSON *result, struct error *error);
