/* A sweep: the rows of a run at each point of a grid. */
#include "reports/kinds/kind.h"

static void add_csv(struct text *out, const struct result *result) {
    static const char *const OUTCOMES[] = {
        [RULES_ABSENT] = ",", [RULES_MET] = "true,", [RULES_UNMET] = "false,"};
    const struct swept *sweep = result->details;
    FOR_EACH (axis, sweep->axes) {
        csv_add_text(out, axis->key);
        text_add(out, ",");
    }
    text_add(out, "rules_met,");
    csv_add_row(out, NULL);
    FOR_EACH (point, sweep->points) {
        for (size_t i = 0; i < point->rows.count; i++) {
            FOR_EACH (axis, sweep->axes) {
                csv_add_value(out, point_value(point, axis));
                text_add(out, ",");
            }
            text_add(out, OUTCOMES[point_rules(point, i)]);
            csv_add_row(out, &point->rows.items[i]);
        }
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct swept *sweep = result->details;
    FOR_EACH (point, sweep->points) {
        junit_add_expectations(junit, point->rows, point->expectations, point->values);
    }
}

/* Starts at the last match and wraps around, so that grids in the same order take one pass. */
static const struct point *find_point(const struct swept *sweep, const cJSON *values,
                                      size_t *last) {
    for (size_t step = 0; step < sweep->points.count; step++) {
        size_t place = (*last + step) % sweep->points.count;
        if (cJSON_Compare(sweep->points.items[place].values, values, true)) {
            *last = place;
            return &sweep->points.items[place];
        }
    }
    return NULL;
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct swept *before = old->details;
    const struct swept *after = new->details;
    size_t last = 0;
    FOR_EACH (point, after->points) {
        const struct point *earlier = find_point(before, point->values, &last);
        comparison->point = point->values;
        comparison->rows = after->points.count * after->points.items->rows.count;
        if (earlier) {
            COMPARE_LISTS(comparison, earlier->rows, point->rows, compare_rows);
        } else {
            comparison_add(comparison, NULL, ADDED);
        }
    }
    last = 0;
    FOR_EACH (point, before->points) {
        comparison->point = point->values;
        if (!find_point(after, point->values, &last)) {
            comparison_add(comparison, NULL, REMOVED);
        }
    }
}

const struct kind sweep_kind = {
    .command = "sweep",
    .decode = decode_sweep,
    .add_sections = add_sweep,
    .add_charts = {chart_curves, chart_heat_maps},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
};
