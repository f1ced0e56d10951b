#include "reports/compare/comparison.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

cJSON *comparison_add(struct baseline *comparison, const char *name, enum direction direction) {
    cJSON *item = cJSON_CreateObject();
    json_put(item, "name", name ? cJSON_CreateString(name) : cJSON_CreateNull());
    if (comparison->point) {
        json_put(item, "values", cJSON_Duplicate(comparison->point, true));
    }
    cJSON_AddStringToObject(item, "change", DIRECTION_NAMES[direction]);
    cJSON_AddItemToArray(comparison->items, item);
    comparison->regressed |= direction == WORSE;
    return item;
}

void comparison_add_figure(struct baseline *comparison, const char *name, enum direction direction,
                           const char *figure, cJSON *before, cJSON *after) {
    cJSON *item = comparison_add(comparison, name, direction);
    cJSON_AddStringToObject(item, "figure", figure);
    json_put(item, "before", before ? before : cJSON_CreateNull());
    json_put(item, "after", after ? after : cJSON_CreateNull());
}

static cJSON *mean_of(const struct result_row *row, enum figure_id id) {
    return isnan(row->mean[id]) ? NULL : cJSON_CreateNumber(row->mean[id]);
}

void compare_rows(struct baseline *comparison, const void *old, const void *new) {
    const struct result_row *row = new;
    struct row_change changes[COMPARED_FIGURES];
    size_t count = compare_row(&comparison->pairing, old, new, changes);
    for (const struct row_change *each = changes; each < changes + count; each++) {
        comparison_add_figure(comparison, row->name, each->direction,
                              figure_specs[each->measure].path, mean_of(old, each->measure),
                              mean_of(new, each->measure));
    }
}

enum direction worse_unless_chance(const struct baseline *comparison) {
    return !comparison->pairing.same_seeds && comparison->pairing.same_settings ? UNDECIDED : WORSE;
}

/* An item starts with its name, so one pointer gives both. */
static const char *const *item_at(const void *items, size_t index, size_t item_size) {
    return (const char *const *)((const char *)items + index * item_size);
}

void compare_lists(struct baseline *comparison, const void *old, size_t old_count, const void *new,
                   size_t new_count, size_t item_size, compare_items *compare) {
    for (size_t i = 0; i < new_count; i++) {
        const char *const *item = item_at(new, i, item_size);
        const void *earlier = find_named(old, old_count, item_size, *item);
        if (earlier) {
            comparison->pairs++;
            compare(comparison, earlier, (const void *)item);
        } else {
            comparison_add(comparison, *item, ADDED);
        }
    }
    for (size_t i = 0; i < old_count; i++) {
        const char *name = *item_at(old, i, item_size);
        if (!find_named(new, new_count, item_size, name)) {
            comparison_add(comparison, name, REMOVED);
        }
    }
}

/* A key that is null or missing is off, so one that a later version added is no difference. */
static bool differs(const cJSON *old, const cJSON *new) {
    if (is_absent(old) && is_absent(new)) {
        return false;
    }
    if (!cJSON_IsObject(old) || !cJSON_IsObject(new)) {
        return !cJSON_Compare(old, new, true);
    }
    bool any = false;
    const cJSON *item;
    cJSON_ArrayForEach (item, old) {
        any = any || (!json_get(new, item->string) && differs(item, NULL));
    }
    cJSON_ArrayForEach (item, new) {
        any = any || differs(json_get(old, item->string), item);
    }
    return any;
}

static void add_note(cJSON *notes, const char *words) {
    cJSON_AddItemToArray(notes, cJSON_CreateString(words));
}

static void add_notes(struct baseline *comparison, cJSON *notes, const struct result *old,
                      const struct result *new) {
    struct text parts = {0};
    static const char *const PATHS[] = {
        "scenario.server",  "scenario.endpoints",  "scenario.workload",
        "scenario.classes", "scenario.strategies", "rules",
        "program"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        if (differs(json_at(old->json, PATHS[i]), json_at(new->json, PATHS[i]))) {
            text_printf(&parts, "%s%s", parts.length ? ", " : "The scenarios differ, in ",
                        PATHS[i]);
        }
    }
    comparison->pairing.same_settings = !parts.length;
    if (parts.length) {
        text_add(&parts, ", which may explain any change.");
        add_note(notes, parts.data);
    }
    text_free(&parts);
    if (!comparison->pairing.same_seeds) {
        add_note(notes, "The seeds differ, so only a gross change can be told from chance. "
                        "Give both the same --seed to compare them run by run.");
    }
    if (old->partial) {
        add_note(notes, "The baseline is a partial result.");
    }
}

cJSON *changes_between(const struct result *old, const struct result *new, compare_results *compare,
                       struct error *error) {
    if (old->searched_key && new->searched_key &&
        strcmp(old->searched_key, new->searched_key) != 0) {
        error_set(error, "the baseline is a plan for %s, and cannot be compared with one for %s",
                  old->searched_key, new->searched_key);
        return NULL;
    }
    cJSON *changes = cJSON_CreateObject();
    cJSON_AddFalseToObject(changes, "regressed");
    cJSON *notes = cJSON_AddArrayToObject(changes, "notes");
    struct baseline comparison = {.items = cJSON_AddArrayToObject(changes, "items"),
                                  .pairing = {.same_seeds = strcmp(old->seed, new->seed) == 0,
                                              .old_runs = run_count(old->runs),
                                              .new_runs = run_count(new->runs),
                                              .rows = new->rows.count}};
    add_notes(&comparison, notes, old, new);
    compare(&comparison, old, new);
    if (!comparison.pairs) {
        error_set(error,
                  "the baseline has no row in common with the result, so nothing can be compared");
        cJSON_Delete(changes);
        return NULL;
    }
    cJSON_ReplaceItemInObjectCaseSensitive(changes, "regressed",
                                           cJSON_CreateBool(comparison.regressed));
    return changes;
}
