/* What changed since an earlier result. The rules are in docs/planning-results.md. */
#include "reports/reports.h"

#include "common/memory.h"
#include "reports/candidates.h"
#include "reports/kind.h"
#include "reports/roster.h"

#include <math.h>
#include <string.h>

/* A deterministic run has no noise, so a gap must also pass both of these floors. */
static const struct threshold {
    const char *path;
    bool more_is_better;
    double least_gap;
    double least_share;
} THRESHOLDS[] = {
    {"success_rate", true, 0.001, 0}, {"latency_s.p99", false, 0.01, 0.02},
    {"wasted_calls", false, 1, 0.02}, {"makespan_s", false, 0.01, 0.02},
    {"cost", false, 0, 0.02},
};

#define ONE_RUN_FLOOR_FACTOR 5.0
#define LEAST_PLAN_SHARE 0.01

struct comparison {
    cJSON *items;
    cJSON *notes;
    const cJSON *point; /* Of a sweep, while its rows are compared. */
    bool regressed;
    size_t pairs;
};

static cJSON *add_item(struct comparison *comparison, const char *name, const char *change) {
    cJSON *item = cJSON_CreateObject();
    json_put(item, "name", name ? cJSON_CreateString(name) : cJSON_CreateNull());
    if (comparison->point) {
        const cJSON *values = json_get(comparison->point, "values");
        json_put(item, "values", values ? cJSON_Duplicate(values, true) : cJSON_CreateNull());
    }
    cJSON_AddStringToObject(item, "change", change);
    cJSON_AddItemToArray(comparison->items, item);
    comparison->regressed |= strcmp(change, "worse") == 0;
    return item;
}

static void add_change(struct comparison *comparison, const char *name, const char *change,
                       const char *figure, const cJSON *before, const cJSON *after) {
    cJSON *item = add_item(comparison, name, change);
    cJSON_AddStringToObject(item, "figure", figure);
    json_put(item, "before", before ? cJSON_Duplicate(before, true) : cJSON_CreateNull());
    json_put(item, "after", after ? cJSON_Duplicate(after, true) : cJSON_CreateNull());
}

static void add_note(struct comparison *comparison, const char *words) {
    cJSON_AddItemToArray(comparison->notes, cJSON_CreateString(words));
}

static void compare_rows(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    for (const struct threshold *threshold = THRESHOLDS;
         threshold < THRESHOLDS + COUNT_OF(THRESHOLDS); threshold++) {
        double before = number_at(old, threshold->path);
        double gap = number_at(new, threshold->path) - before;
        double old_ci95 = number_at(json_get(old, "ci95"), threshold->path);
        double new_ci95 = number_at(json_get(new, "ci95"), threshold->path);
        double noise = hypot(fmax(old_ci95, 0), fmax(new_ci95, 0));
        double least = fmax(threshold->least_gap, threshold->least_share * before) *
                       (isnan(old_ci95) || isnan(new_ci95) ? ONE_RUN_FLOOR_FACTOR : 1);
        if (fabs(gap) > fmax(noise, least)) {
            add_change(comparison, row_name(new),
                       (gap > 0) == threshold->more_is_better ? "better" : "worse", threshold->path,
                       json_at(old, threshold->path), json_at(new, threshold->path));
        }
    }
}

static void compare_checks(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    static const char *const FINDINGS[] = {"warn", "fail", NULL};
    const char *before = json_string(old, "verdict", "");
    const char *after = json_string(new, "verdict", "");
    if (strcmp(before, after) == 0) {
        return;
    }
    /* Evidence that went missing is neither better nor worse. */
    const char *change = index_of(after, FINDINGS) > index_of(before, FINDINGS) ? "worse"
                         : strcmp(after, "inconclusive") == 0                   ? "changed"
                                                                                : "better";
    add_change(comparison, json_string(new, "id", ""), change, "verdict", json_get(old, "verdict"),
               json_get(new, "verdict"));
}

/* `sign` is 1 when a greater value is better, and -1 when a smaller one is. */
static void compare_answers(struct comparison *comparison, const cJSON *old, const cJSON *new,
                            double sign) {
    double before = number_at(old, "value");
    double after = number_at(new, "value");
    if (isnan(before) != isnan(after) || fabs(after - before) > LEAST_PLAN_SHARE * before) {
        bool better = isnan(before) || sign * (after - before) > 0;
        add_change(comparison, json_string(new, "strategy", ""), better ? "better" : "worse",
                   "value", json_get(old, "value"), json_get(new, "value"));
    }
}

static void compare_least(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    compare_answers(comparison, old, new, -1);
}

static void compare_greatest(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    compare_answers(comparison, old, new, 1);
}

/* Pairs the items of each one's `list` by `key`. */
static void compare_lists(struct comparison *comparison, const cJSON *old, const cJSON *new,
                          const char *list, const char *key,
                          void (*compare)(struct comparison *, const cJSON *, const cJSON *)) {
    const cJSON *item;
    cJSON_ArrayForEach (item, array_at(new, list)) {
        const char *name = json_string(item, key, "");
        const cJSON *earlier = item_named(array_at(old, list), key, name);
        if (earlier) {
            comparison->pairs++;
            compare(comparison, earlier, item);
        } else {
            add_item(comparison, name, "added");
        }
    }
    cJSON_ArrayForEach (item, array_at(old, list)) {
        if (!item_named(array_at(new, list), key, json_string(item, key, ""))) {
            add_item(comparison, json_string(item, key, ""), "removed");
        }
    }
}

/* Starts at the last match and wraps around, so that like grids take one pass. */
static const cJSON *find_point(const cJSON *points, const cJSON *wanted, const cJSON **last) {
    const cJSON *start = *last ? *last : cJSON_GetArrayItem(points, 0);
    for (const cJSON *point = start; point;) {
        if (cJSON_Compare(json_get(point, "values"), json_get(wanted, "values"), true)) {
            *last = point;
            return point;
        }
        point = point->next ? point->next : points->child;
        point = point == start ? NULL : point;
    }
    return NULL;
}

static void compare_sweeps(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    const cJSON *last = NULL;
    cJSON_ArrayForEach (comparison->point, array_at(new, "points")) {
        const cJSON *earlier = find_point(array_at(old, "points"), comparison->point, &last);
        if (earlier) {
            compare_lists(comparison, earlier, comparison->point, "strategies", "name",
                          compare_rows);
        } else {
            add_item(comparison, NULL, "added");
        }
    }
    last = NULL;
    cJSON_ArrayForEach (comparison->point, array_at(old, "points")) {
        if (!find_point(array_at(new, "points"), comparison->point, &last)) {
            add_item(comparison, NULL, "removed");
        }
    }
}

static void compare_tunings(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    const char *before = candidate_name(old, "winner");
    const char *after = candidate_name(new, "winner");
    if (before && after ? strcmp(before, after) != 0 : before != after) {
        add_change(comparison, NULL,
                   before && after ? "changed"
                   : after         ? "better"
                                   : "worse",
                   "winner", json_at(old, "winner.name"), json_at(new, "winner.name"));
    }
    const cJSON *old_row = item_named(array_at(old, "strategies"), "name", before);
    const cJSON *new_row = item_named(array_at(new, "strategies"), "name", after);
    if (old_row && new_row) {
        compare_rows(comparison, old_row, new_row);
    }
}

static bool differs(const cJSON *old, const cJSON *new) {
    return (old || new) && !cJSON_Compare(old, new, true);
}

static void add_notes(struct comparison *comparison, const cJSON *old, const cJSON *new) {
    struct text parts = {0};
    static const char *const PATHS[] = {"scenario.server",
                                        "scenario.workload",
                                        "scenario.classes",
                                        "scenario.strategies",
                                        "rules",
                                        "engine",
                                        "program"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        if (differs(json_at(old, PATHS[i]), json_at(new, PATHS[i]))) {
            text_printf(&parts, "%s%s", parts.length ? ", " : "The scenarios differ, in ",
                        PATHS[i]);
        }
    }
    if (parts.length) {
        text_add(&parts, ", which may explain any change.");
        add_note(comparison, parts.data);
    }
    text_free(&parts);
    if (kind_of(new) != RESULT_PLAN &&
        (number_at(old, "runs") == 1 || number_at(new, "runs") == 1)) {
        add_note(comparison, "One run has no interval, so only gaps above 0.5 point of success or "
                             "10% of another figure count, and chance may explain even those.");
    }
    if (cJSON_IsTrue(json_get(old, "partial"))) {
        add_note(comparison, "The baseline is a partial result.");
    }
}

bool report_compare(const cJSON *baseline, cJSON *result, bool *regressed, struct error *error) {
    const char *old_command = json_string(baseline, "command", "run");
    const char *new_command = json_string(result, "command", "run");
    if (strcmp(old_command, new_command) != 0) {
        return fail(error,
                    "the baseline is a result of `%s`, and cannot be compared with one of `%s`",
                    old_command, new_command);
    }
    if (differs(json_get(baseline, "find"), json_get(result, "find"))) {
        return fail(error, "the baseline is a plan for %s, and cannot be compared with one for %s",
                    json_string(baseline, "find", "?"), json_string(result, "find", "?"));
    }
    struct comparison comparison = {.items = cJSON_CreateArray(), .notes = cJSON_CreateArray()};
    add_notes(&comparison, baseline, result);
    switch (kind_of(result)) {
    case RESULT_RUN:
        compare_lists(&comparison, baseline, result, "strategies", "name", compare_rows);
        break;
    case RESULT_CHECK:
        compare_lists(&comparison, baseline, result, "checks", "id", compare_checks);
        break;
    case RESULT_SWEEP:
        compare_sweeps(&comparison, baseline, result);
        break;
    case RESULT_PLAN:
        compare_lists(&comparison, baseline, result, "answers", "strategy",
                      seeks_greatest(result) ? compare_greatest : compare_least);
        break;
    case RESULT_TUNE:
        compare_tunings(&comparison, baseline, result);
        break;
    }
    if (!comparison.pairs && kind_of(result) != RESULT_TUNE) {
        cJSON_Delete(comparison.items);
        cJSON_Delete(comparison.notes);
        return fail(
            error, "the baseline has no row in common with the result, so nothing can be compared");
    }
    cJSON *changes = cJSON_CreateObject();
    cJSON_AddBoolToObject(changes, "regressed", comparison.regressed);
    json_put(changes, "notes", comparison.notes);
    json_put(changes, "items", comparison.items);
    json_put(result, "changes", changes);
    *regressed = comparison.regressed;
    return true;
}
