/* Whether rules hold for some runs, and by how much. */
#pragma once

#include "sim/metrics/summary.h"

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
