/* A rule's room is (bound - value) / (bound + value), with the sign of its direction. Success is
 * judged by the share lost, so that 99.9% is as far from 99.99% as 90% is from 99%.
 *
 * Where a figure has an exponential tail, the worst of n runs lies about ln n times a constant from
 * the mean. That carries the worst run seen to the worst of many, and overshoots a normal tail. */
#include "commands/search/slack.h"

#include "commands/study/study.h"
#include "sim/metrics/expectations.h"

#include <float.h>
#include <math.h>

/* If one run in so many breaks a rule, a hundred runs all hold 98 times in 100. */
#define MANY_RUNS 5000.0

static double room(const struct rule *rule, double value, double jobs) {
    if (isnan(value)) {
        return -1;
    }
    double over = value - rule->bound;
    bool holds = over ? (over > 0 ? rule->allows_more : rule->allows_less) : rule->allows_equal;
    bool is_success = rule->figure == FIGURE_SUCCESS_RATE;
    /* Nothing is further from failing than losing no job, or counting none of something. */
    if (holds && (rule->allows_less == rule->allows_more || value == (is_success ? 1 : 0))) {
        return 1;
    }
    double size = is_success ? 2 - rule->bound - value + 1 / jobs : fabs(rule->bound) + fabs(value);
    double distance = fabs(over) / fmax(size, DBL_MIN);
    return holds ? distance : -fmax(distance, DBL_EPSILON);
}

/* With the worst run's figures moved so many times as far from the mean. */
static double slack_at(const struct scenario *scenario, const struct summary *summary,
                       double stretch) {
    double least = 1;
    double shortfall = collapses_in_queue(scenario, summary) ? -1 : 0;
    for (size_t i = 0; i < scenario->rule_count; i++) {
        const struct rule *rule = &scenario->rules[i];
        double worst;
        rule_holds(rule, summary, &worst);
        double further = (stretch - 1) * (worst - summary->mean.of[rule->figure]);
        double own = room(rule, worst + further, summary->mean.of[FIGURE_JOBS]);
        least = fmin(least, own);
        shortfall += fmin(own, 0);
    }
    return shortfall ? shortfall : least;
}

double slack_of(const struct scenario *scenario, const struct summary *summary) {
    return slack_at(scenario, summary, 1);
}

size_t worst_run(const struct scenario *scenario, const struct summary *summary) {
    struct summary one = *summary;
    one.run_count = 1;
    size_t worst = 0;
    double least = INFINITY;
    for (size_t run = 0; run < summary->run_count; run++) {
        one.runs = &summary->runs[run];
        double slack = slack_of(scenario, &one);
        worst = slack < least ? run : worst;
        least = fmin(least, slack);
    }
    return worst;
}

bool has_margin(const struct scenario *scenario, const struct summary *summary) {
    double runs = fmax(2, (double)summary->run_count);
    return slack_at(scenario, summary, fmax(1, log(MANY_RUNS) / log(runs))) >= 0;
}

static bool allows_successes(const struct scenario *scenario, double succeeded, double jobs) {
    for (const struct rule *rule = scenario->rules; rule < scenario->rules + scenario->rule_count;
         rule++) {
        if ((rule->figure == FIGURE_SUCCESS_RATE && room(rule, succeeded / jobs, jobs) < 0) ||
            (rule->figure == FIGURE_SUCCEEDED && room(rule, succeeded, jobs) < 0)) {
            return false;
        }
    }
    return true;
}

bool can_spare_a_job(const struct scenario *scenario, const struct summary *summary) {
    return allows_successes(scenario, summary->worst.of[FIGURE_SUCCEEDED] - 1,
                            summary->mean.of[FIGURE_JOBS]);
}

bool is_out_of_reach(const struct scenario *scenario, const struct summary *summary) {
    double jobs = summary->mean.of[FIGURE_JOBS];
    double utilisation = summary->long_run.utilisation;
    return utilisation > 1 && slack_of(scenario, summary) < 0 &&
           !allows_successes(scenario, jobs / utilisation, jobs);
}
