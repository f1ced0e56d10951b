/* Whether rules hold for a strategy's runs. */
#pragma once

#include "sim/metrics/summary.h"
#include "sim/scenario/rule.h"

/* `observed` gets the figure of the run that was worst for the rule, or that of the long run where
 * only that breaks it. */
bool rule_holds(const struct rule *rule, const struct summary *summary, double *observed);

/* The result's `expectations`. Clears `*all_hold` if one fails. */
cJSON *rules_json(const struct rule *rules, size_t rule_count, const struct summary *summaries,
                  size_t summary_count, bool *all_hold);
