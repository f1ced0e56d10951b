/* What the files of `tune` share: the strategies and settings that it can try (candidates.c), and
 * what the runs of those that it tried showed (tuning.c). */
#pragma once

#include "commands/study/study.h"

#include <pthread.h>

#define TUNED_STRATEGIES                                                                           \
    "[\"sdk-default\", \"openai-python-3\", \"openai-node\", \"openai-node-7\", "                  \
    "\"anthropic-python\", \"anthropic-node\", \"tenacity\", \"p-retry\", \"full-jitter\", "       \
    "\"full-jitter-shared\", \"paced\", \"adaptive\"]"

enum axis {
    AXIS_CONCURRENCY,
    AXIS_ATTEMPTS,
    AXIS_JITTER,
    AXIS_CAP,
    AXIS_BASE,
    AXIS_TIMEOUT,
    AXIS_HEDGE,
    AXIS_ROUTE,
    AXIS_COUNT
};

/* Each setting has a ladder of round values, and a candidate stands on one rung of each. */
struct rungs {
    int on[AXIS_COUNT];
};

struct library {
    const char *preset;
    const char *name;
    const char *version;

    /* `settings` is an item of a scenario's `strategies`. */
    void (*write_snippet)(const struct library *library, const cJSON *settings, struct text *out);
    const char *opening;    /* of a snippet that only sets the retries */
    const char *closing;    /* what follows their number */
    const char *jitters[2]; /* that it can express; none if its backoff is fixed */
    const char *timeout;    /* what goes before the client's timeout; NULL if it has none */
    double timeout_units_per_s;
};

/* Rung 0 is the strategy's own setting, and the next `count` run down the waits from `longest`. */
struct delays {
    int longest;
    int count;
};

enum { MOST_CONFIRMATIONS = 10 }; /* for one family */

/* One of the scenario's strategies, with all the settings that it could have. */
struct family {
    const struct scenario *scenario;
    const struct row *row;
    const struct library *library; /* whose settings it stays within, or NULL */
    struct rungs home;             /* nearest the settings that it comes with */

    /* Each is empty unless the scenario makes it matter, and the strategy can have it. */
    struct delays timeouts;
    struct delays hedges;
    int route_count;

    /* The search within it. */
    double wanted_slack;                     /* rises as fresh seeds reject its candidates */
    uint64_t hard_seeds[MOST_CONFIRMATIONS]; /* of the runs that did so */
    size_t hard_count;
    size_t candidate_count;
    double calls; /* that the search has simulated */
    bool is_finished;
    struct candidate *answer;
};

struct family family_of_row(const struct scenario *scenario, const struct row *row);

/* A coarse grid over the settings, to start from, not yet settled. False past its end. */
bool family_start(const struct family *family, size_t index, struct rungs *rungs);

/* Brings rungs within the ladders and within what the family can express, and gives settings that
 * behave alike the same rungs. */
struct rungs family_settle(const struct family *family, struct rungs rungs);

/* An item for a scenario's `strategies`. */
cJSON *family_settings(const struct family *family, struct rungs rungs);

/* On fresh seeds. NARROW met the rules in every run, but came too close to breaking one. */
enum confirmation { UNTRIED, REJECTED, NARROW, CONFIRMED };

struct candidate {
    struct family *family;
    struct rungs rungs;
    cJSON *settings;
    struct figures mean; /* of the search's runs */
    double slack;        /* in those */
    double overload;     /* the load as a multiple of the limits, if that rules out any answer */
    bool is_searched;
    size_t hard_runs; /* of its family's, that `slack` also counts */
    bool has_neighbours;

    enum confirmation confirmation;
    struct judgement fresh; /* of the run that broke a rule, or came nearest to it */
    bool has_no_slack;      /* one lost job would break a rule, and runs differ */
    cJSON *fresh_rows;
};

struct tuning {
    const struct study *study;
    struct study task; /* for each of the candidates that are running */
    int64_t search_runs;
    int64_t fresh_runs;
    struct family families[MOST_STRATEGIES]; /* by arm */
    size_t family_count;
    struct candidate **candidates;
    size_t count;
    size_t capacity;

    bool has_trouble; /* the strategies as they come waste calls or break a rule */
    double overload;  /* the least of theirs */
    struct candidate *winner;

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

/* Leaves the candidates in order of merit. */
void tuning_run(struct tuning *tuning);
void tuning_free(struct tuning *tuning);

/* The changes that list the candidate last of the strategies, since it may extend one of them. */
cJSON *candidate_changes(const struct tuning *tuning, const struct candidate *candidate);

/* It runs nothing. */
bool tune_check(const struct study *study, struct error *error);

/* Searches strategies and their settings for the fewest wasted calls that meet the rules. Adds
 * `rules`, `candidates`, `winner`, `confirmation`, `libraries` and `strategies`. */
void tune_run(const struct study *study, bool tries_unknowns, cJSON *result);
