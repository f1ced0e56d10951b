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
    double slack;        /* in those; see slack.h */
    double overload;     /* the load as a multiple of the limits, if that rules out any answer */
    bool is_searched;
    size_t hard_runs; /* of its lineage's, that `slack` also counts */
    bool has_neighbours;

    enum confirmation confirmation;
    double fresh_slack;
    size_t worst_run;
    uint64_t worst_seed;      /* whose first run is that one */
    bool ran_out_of_attempts; /* some job did, on fresh seeds */
    bool has_no_slack;        /* one lost job would break a rule, and runs differ */
    cJSON *fresh_row;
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
