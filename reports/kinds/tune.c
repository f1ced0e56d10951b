/* A tuning: candidate settings, and the one that meets the rules with the least waste. */
#include "reports/kinds/kind.h"

#include "reports/charts/charts.h"
#include "reports/content/tune.h"
#include "reports/result/tune.h"

#include <string.h>

static void add_csv(struct text *out, const struct result *result) {
    const struct tuning *tuning = result->details;
    const char *const keys[] = {"name",
                                summary_key(SUCCESS),
                                summary_key(WASTED),
                                summary_key(P99),
                                summary_key(MAKESPAN),
                                "meets",
                                "on_front",
                                "settings",
                                tuning->has_cost ? summary_key(COST) : NULL,
                                NULL};
    csv_add_fields(out, NULL, keys, "\n");
    FOR_EACH (candidate, tuning->candidates) {
        csv_add_fields(out, candidate->json, keys, "\n");
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct tuning *tuning = result->details;
    const char *winner = tuning->winner.name;
    junit_add_expectations(junit, result->rows, result->expectations, NULL);
    junit_add_case(junit, "retrylab tune", "a setting meets the rules",
                   winner ? CASE_PASSED : CASE_FAILED, winner ? winner : "there is no winner");
}

/* Only the winners are compared, by their figures on the fresh seeds. */
static void compare(struct comparison *comparison, const struct result *old,
                    const struct result *new) {
    const struct tuning *old_tuning = old->details;
    const struct tuning *new_tuning = new->details;
    const char *before = old_tuning->winner.name;
    const char *after = new_tuning->winner.name;
    bool same_winner = before && after ? strcmp(before, after) == 0 : before == after;
    comparison->pairs++;
    comparison->pairing.old_runs = run_count(old_tuning->fresh_runs);
    comparison->pairing.new_runs = run_count(new_tuning->fresh_runs);
    if (!same_winner) {
        comparison_add_figure(comparison, NULL,
                              before && after ? CHANGED
                              : after         ? BETTER
                                              : worse_unless_chance(comparison),
                              "winner", before ? cJSON_CreateString(before) : NULL,
                              after ? cJSON_CreateString(after) : NULL);
    }
    const struct row *old_row = FIND_NAMED(old->rows, before);
    const struct row *new_row = FIND_NAMED(new->rows, after);
    if (old_row && new_row && (same_winner || worse_unless_chance(comparison) == WORSE)) {
        compare_rows(comparison, old_row, new_row);
    }
}

const struct kind tune_kind = {
    .command = "tune",
    .decode = decode_tuning,
    .add_sections = add_tune,
    .add_charts = chart_front,
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"tune-front"},
};
