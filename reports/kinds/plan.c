/* A plan: for each strategy, the least or greatest value of a key that meets the rules. */
#include "reports/kinds/kind.h"

#include <math.h>

/* An answer that moves by less than this share is no change. Less would report the search's own
 * steps; more would hide a real loss of capacity. */
#define LEAST_CHANGE_SHARE 0.01

static void add_csv(struct text *out, const struct result *result) {
    static const char *const KEYS[] = {"strategy", "value", "works_from", "works_to", "bound",
                                       "headroom", "binds", "reason",     NULL};
    static const char *const TIER_KEYS[] = {"strategy",   "tier",   "value", "safe_tier",
                                            "safe_value", "reason", NULL};
    const struct plan *plan = result->details;
    const char *const *keys = plan->shown_tier ? TIER_KEYS : KEYS;
    csv_add_fields(out, NULL, keys, ",");
    csv_add_row(out, NULL);
    FOR_EACH (answer, plan->answers) {
        /* An answer with no value has no rows, and still gets a line. */
        for (size_t i = 0; i == 0 || i < answer->rows.count; i++) {
            csv_add_fields(out, answer->json, keys, ",");
            csv_add_row(out, row_at(answer->rows, i));
        }
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct plan *plan = result->details;
    FOR_EACH (answer, plan->answers) {
        double value = answer->own.value;
        junit_add_case(junit, answer->strategy, plan->key, isnan(value) ? CASE_FAILED : CASE_PASSED,
                       isnan(value) ? answer->reason : figure_exact(value).text);
    }
}

static void compare_answers(struct baseline *comparison, const void *old_item,
                            const void *new_item) {
    const struct answer *old = old_item;
    const struct answer *new = new_item;
    double before = old->own.value;
    double after = new->own.value;
    double noise = comparison->same_seeds ? 0 : fmax(0, old->spread) + fmax(0, new->spread);
    if (isnan(before) != isnan(after) ||
        fabs(after - before) > fmax(noise, LEAST_CHANGE_SHARE * before)) {
        bool better =
            isnan(before) || (comparison->seeks_greatest ? after > before : after < before);
        bool is_clear = fabs(after - before) > 2 * noise + 1;
        comparison_add_figure(comparison, new->strategy,
                              better     ? BETTER
                              : is_clear ? WORSE
                                         : worse_unless_chance(comparison),
                              "value", number_or_none(before), number_or_none(after));
    }
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct plan *before = old->details;
    const struct plan *after = new->details;
    comparison->seeks_greatest = after->seeks_greatest;
    COMPARE_LISTS(comparison, before->answers, after->answers, compare_answers);
}

const struct kind plan_kind = {
    .command = "plan",
    .decode = decode_plan,
    .add_sections = add_plan,
    .add_charts = {chart_plan_values, chart_plan_search},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"plan-values"},
};
