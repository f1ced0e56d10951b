/* A tuning: candidate settings, and the one that meets the rules with the least waste. */
#include "reports/kinds/kind.h"

#include <string.h>

static void add_csv(struct text *out, const struct result *result) {
    const struct tuned *tuning = result->details;
    const char *const keys[] = {"name",
                                figure_specs[FIGURE_SUCCESS_RATE].path,
                                figure_specs[FIGURE_WASTED_CALLS].path,
                                "p99_s",
                                figure_specs[FIGURE_MAKESPAN].path,
                                "meets",
                                "on_front",
                                "settings",
                                tuning->has_cost ? figure_specs[FIGURE_COST].path : NULL,
                                NULL};
    csv_add_list(out, array_at(result->json, "candidates"), keys);
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct tuned *tuning = result->details;
    const char *winner = tuning->winner;
    junit_add_expectations(junit, result->rows, result->expectations, NULL);
    junit_add_case(junit, "retrylab tune", "a setting meets the rules",
                   winner ? CASE_PASSED : CASE_FAILED, winner ? winner : "there is no winner");
}

/* Only the winners are compared, by their figures on the fresh seeds. */
static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct tuned *old_tuning = old->details;
    const struct tuned *new_tuning = new->details;
    const char *before = old_tuning->winner;
    const char *after = new_tuning->winner;
    bool same_winner = before && after ? strcmp(before, after) == 0 : before == after;
    comparison->pairs++;
    comparison->old_runs = run_count(number_at(old->json, "confirmation.runs"));
    comparison->new_runs = run_count(number_at(new->json, "confirmation.runs"));
    if (!same_winner) {
        comparison_add_figure(comparison, NULL,
                              before && after ? CHANGED
                              : after         ? BETTER
                                              : worse_unless_chance(comparison),
                              "winner", json_text(before), json_text(after));
    }
    const struct result_row *old_row = arm_row(old->rows, before);
    const struct result_row *new_row = arm_row(new->rows, after);
    if (old_row != &NO_ROW && new_row != &NO_ROW &&
        (same_winner || worse_unless_chance(comparison) == WORSE)) {
        compare_rows(comparison, old_row, new_row);
    }
}

const struct kind tune_kind = {
    .command = "tune",
    .decode = decode_tuning,
    .add_sections = add_tune,
    .add_charts = {chart_front},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"tune-front"},
};
