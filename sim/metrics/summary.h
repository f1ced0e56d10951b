/* One row over all its runs. */
#pragma once

#include "sim/metrics/tally.h"

struct summary {
    const char *name;
    const struct row *row; /* NULL for a real program, seen from the server */
    size_t run_count;
    struct figures *runs;

    /* Set by summary_finish. Each skips the runs in which a figure is null. */
    struct figures mean;
    struct figures ci95;
    struct figures worst;

    struct histogram latency;                /* of all runs */
    size_t shown_run;                        /* from 1: the one with the fewest successes */
    struct tally shown;                      /* its tally */
    struct endpoint_counts *endpoint_counts; /* run after run */
};

void summary_init(struct summary *summary, const char *name, size_t run_count);

/* It may keep the tally, and leave an earlier one in its place. The outcome does not depend on the
 * order of the runs. */
void summary_add_run(struct summary *summary, size_t run, struct tally *tally,
                     const struct figures *figures);
void summary_finish(struct summary *summary);

/* The rows of an arm as one: counts add up, and anything else is that of the row that does worst.
 */
struct summary summary_of_arm(const struct summary *rows, size_t count);

/* `with_charts` adds the latency curve and the timeline. */
cJSON *summary_json(const struct summary *summary, bool with_charts);
void summary_free(struct summary *summary);

/* Whether rules hold for some runs, and by how much. */
/* `observed` gets the figure of the run that was worst for the rule, or that of the long run where
 * only that breaks it. */
bool rule_holds(const struct rule *rule, const struct summary *summary, double *observed);

/* The result's `expectations`. Clears `*all_hold` if one fails. */
cJSON *rules_json(const struct rule *rules, size_t rule_count, const struct summary *summaries,
                  size_t summary_count, bool *all_hold);

/* Whether an arm's runs would do as the answer of a search. */
struct judgement {
    bool passed;
    double slack; /* the tightest rule's room, from 0 to 1; or each broken one takes off up to 1 */
    double success_rate; /* these two of the worst run of the worst row */
    double p99_s;
    bool ran_out_of_attempts;
    int64_t run;      /* the one that failed, or came nearest to it */
    uint64_t seed;    /* whose first run it is */
    struct error why; /* the rule missed most, or why it could not run */
};

/* With the worst run's figures moved `stretch` times as far from the mean. Whatever the rules
 * allow, a queue that collapses or keeps growing fails, unless one of them speaks of that. */
struct judgement judge_arm(const struct scenario *arm, const struct summary *rows, double stretch);

/* A rule's room at this value: below 0 if it is broken. */
double rule_room(const struct rule *rule, double value, double jobs);
