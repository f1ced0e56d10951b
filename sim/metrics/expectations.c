#include "sim/metrics/expectations.h"

#include <math.h>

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

bool rule_holds(const struct rule *rule, const struct summary *summary, double *observed) {
    *observed = summary->runs[0].of[rule->figure];
    for (size_t run = 1; run < summary->run_count; run++) {
        double value = summary->runs[run].of[rule->figure];
        if (isnan(value) || margin(rule, value) < margin(rule, *observed)) {
            *observed = value;
        }
    }
    const struct long_run *long_run = &summary->long_run;
    if (allows(rule, *observed) && rule->figure == FIGURE_SUCCESS_RATE &&
        long_run->success_rate < *observed && !allows(rule, long_run->success_rate)) {
        *observed = long_run->success_rate;
    }
    bool is_latency = rule->figure >= FIGURE_LATENCY_MEAN && rule->figure <= FIGURE_LATENCY_MAX;
    bool is_cap = !rule->allows_more && !figure_more_is_better(rule->figure);
    if (allows(rule, *observed) && is_cap &&
        (long_run->overdraws || (is_latency && long_run->falls_behind))) {
        *observed = NAN;
    }
    return allows(rule, *observed);
}

cJSON *rules_json(const struct rule *rules, size_t rule_count, const struct summary *summaries,
                  size_t summary_count, bool *all_hold) {
    cJSON *list = cJSON_CreateArray();
    bool has_programs = summary_count && summaries[summary_count - 1].is_observed;
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
        struct text field = {0};
        figure_path(rule->figure, &field);
        for (size_t i = 0; i < summary_count; i++) {
            if (!rule_covers(rule, summaries[i].name) ||
                (has_programs && rule_is_about_program(rule) && !summaries[i].is_observed)) {
                continue;
            }
            double observed;
            bool holds = rule_holds(rule, &summaries[i], &observed);
            *all_hold = *all_hold && holds;
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddStringToObject(entry, "rule", rule->text);
            cJSON_AddStringToObject(entry, "strategy", summaries[i].name);
            cJSON_AddStringToObject(entry, "field", field.data);
            cJSON_AddItemToObject(entry, "observed", json_figure(observed));
            cJSON_AddBoolToObject(entry, "passed", holds);
            cJSON_AddItemToArray(list, entry);
        }
        text_free(&field);
    }
    return list;
}
