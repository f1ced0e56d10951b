#include "sim/metrics/summary.h"

#include <float.h>

static bool allows(const struct rule *rule, double value) {
    return (rule->allows_less && value < rule->bound) ||
           (rule->allows_equal && value == rule->bound) ||
           (rule->allows_more && value > rule->bound);
}

/* How far from failing: the lower, the worse for the rule. */
static double margin(const struct rule *rule, double value) {
    double above = value - rule->bound;
    if (rule->allows_less == rule->allows_more) {
        return rule->allows_equal ? -fabs(above) : fabs(above);
    }
    return rule->allows_more ? above : -above;
}

static double observed_in(const struct rule *rule, const double *of) {
    double value = of[rule->figure];
    double lasting = of[FIGURE_LONG_RUN_SUCCESS];
    bool is_cap = !rule->allows_more && !figure_is(rule->figure, MORE_IS_BETTER);
    if (!allows(rule, value)) {
        return value;
    }
    if (rule->figure == FIGURE_GOODPUT) {
        lasting *= value / of[FIGURE_SUCCESS_RATE];
    }
    if ((rule->figure == FIGURE_SUCCESS_RATE || rule->figure == FIGURE_GOODPUT) &&
        lasting < value && !allows(rule, lasting)) {
        return lasting;
    }
    double growth = of[FIGURE_OVERDRAWS] > 0 ? NAN : 1;
    if (figure_is_latency(rule->figure)) {
        growth = of[FIGURE_FALLS_BEHIND] > 0 ? NAN : fmax(growth, of[FIGURE_SLOWDOWN]);
    }
    return is_cap ? value * growth : value;
}

bool rule_holds(const struct rule *rule, const struct summary *summary, double *observed) {
    *observed = observed_in(rule, summary->runs->of);
    for (size_t run = 1; run < summary->run_count; run++) {
        double value = observed_in(rule, summary->runs[run].of);
        if (isnan(value) || margin(rule, value) < margin(rule, *observed)) {
            *observed = value;
        }
    }
    return allows(rule, *observed);
}

cJSON *rules_json(const struct rule *rules, size_t rule_count, const struct summary *summaries,
                  size_t summary_count, bool *all_hold) {
    cJSON *list = cJSON_CreateArray();
    bool has_programs = summary_count && !summaries[summary_count - 1].row;
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
        for (size_t i = 0; i < summary_count; i++) {
            if (!rule_covers(rule, summaries[i].name) ||
                (has_programs && rule_is_about_program(rule) && summaries[i].row)) {
                continue;
            }
            double observed;
            bool holds = rule_holds(rule, &summaries[i], &observed);
            *all_hold = *all_hold && holds;
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddStringToObject(entry, "rule", rule->text);
            cJSON_AddStringToObject(entry, "strategy", summaries[i].name);
            cJSON_AddStringToObject(entry, "field", figure_path(rule->figure).text);
            cJSON_AddItemToObject(entry, "observed", json_figure(observed));
            cJSON_AddBoolToObject(entry, "passed", holds);
            cJSON_AddItemToArray(list, entry);
        }
    }
    return list;
}

/* It is (bound - value) / (bound + value), with the sign of the rule's direction. Success is judged
 * by the share lost, so that 99.9% is as far from 99.99% as 90% is from 99%. */
double rule_room(const struct rule *rule, double value, double jobs) {
    if (isnan(value)) {
        return -1;
    }
    bool holds = allows(rule, value);
    bool is_success = rule->figure == FIGURE_SUCCESS_RATE;
    /* Nothing is further from failing than losing no job, or counting none of something. */
    if (holds && (rule->allows_less == rule->allows_more || value == (is_success ? 1 : 0))) {
        return 1;
    }
    double size = is_success ? 2 - rule->bound - value + 1 / jobs : fabs(rule->bound) + fabs(value);
    double distance = fabs(value - rule->bound) / fmax(size, DBL_MIN);
    return holds ? distance : -fmax(distance, DBL_EPSILON);
}

struct rooms {
    double least;
    double shortfall;
};

/* Returns whether that is the worst miss so far. */
static bool note_room(struct rooms *rooms, double room) {
    bool is_worst = room < fmin(0, rooms->least);
    rooms->least = fmin(rooms->least, room);
    rooms->shortfall += fmin(room, 0);
    return is_worst;
}

static void judge_row(const struct scenario *arm, const struct summary *row, double stretch,
                      struct rooms *rooms, struct error *why) {
    bool may_collapse = !scenario_has_queue(arm);
    bool may_queue = false;
    for (const struct rule *rule = arm->rules; rule < arm->rules + arm->rule_count; rule++) {
        if (!rule_covers(rule, row->name)) {
            continue;
        }
        double worst;
        rule_holds(rule, row, &worst);
        double further = (stretch - 1) * (worst - row->mean.of[rule->figure]);
        if (note_room(rooms, rule_room(rule, worst + further, row->mean.of[FIGURE_JOBS]))) {
            error_set(why, isnan(worst) ? "%s has no figure" : "%s gets %.6g", rule->text, worst);
        }
        may_collapse = may_collapse || rule->figure == FIGURE_COLLAPSED;
        may_queue = may_queue || (!rule->allows_more && (figure_is_latency(rule->figure) ||
                                                         rule->figure == FIGURE_MAKESPAN));
    }
    bool collapses = !may_collapse && row->worst.of[FIGURE_COLLAPSED] > 0;
    /* No rule makes up for a queue that grows for good. */
    may_queue &= !row->row->workload->lasts;
    if (collapses || (!may_queue && row->worst.of[FIGURE_QUEUE_GROWS] > 0)) {
        if (rooms->least >= 0) {
            error_set(why, collapses ? "the queue collapses and does not recover"
                                     : "the queue keeps growing while jobs arrive");
        }
        note_room(rooms, -1);
    }
}

struct judgement judge_arm(const struct scenario *arm, const struct summary *rows, double stretch) {
    struct judgement judgement = {.success_rate = NAN, .p99_s = NAN};
    struct rooms rooms = {1, 0};
    for (const struct summary *row = rows; row < rows + arm->classes.count; row++) {
        judge_row(arm, row, stretch, &rooms, &judgement.why);
        judgement.success_rate = fmin(judgement.success_rate, row->worst.of[FIGURE_SUCCESS_RATE]);
        judgement.p99_s = fmax(judgement.p99_s, row->worst.of[FIGURE_LATENCY_P99]);
        judgement.ran_out_of_attempts |= row->mean.of[FIGURE_GAVE_UP + RETRYLAB_MAX_ATTEMPTS] > 0;
    }
    judgement.passed = rooms.shortfall == 0;
    judgement.slack = judgement.passed ? rooms.least : rooms.shortfall;
    return judgement;
}
