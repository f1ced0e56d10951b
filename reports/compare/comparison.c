/* Whether a row's figures moved between a baseline and a result.
 *
 * On the same seeds the runs form pairs, so a change shows in the gaps within pairs (a paired t
 * test), and a large gap is a change even if only some runs have it, as in a collapse. On other
 * seeds two samples are compared, and since a report makes many such tests, they share one chance
 * of a false alarm (Bonferroni). A large gap that fails that test is undecided. */
#include "reports/compare/comparison.h"

#include "common/memory.h"
#include "common/statistics.h"

#include <math.h>
#include <string.h>

/* The chance of calling noise a change. Lower would miss more real regressions; higher would fail
 * more builds for nothing. */
#define FALSE_ALARMS 0.025

/* A gap counts once it is above `least_gap` and `least_share` of the old figure, since runs with no
 * noise would make any gap significant. It is large at LARGE times that. */
static const struct threshold {
    enum figure_id measure;
    enum { ALWAYS, IF_LOAD_ENDS, IF_SAME_JOBS, IF_OTHER_JOBS, IF_LOWER } when;
    double least_gap;
    double least_share;
} THRESHOLDS[] = {
    {FIGURE_SUCCESS_RATE, ALWAYS, 0.001, 0},      {FIGURE_LONG_RUN_SUCCESS, IF_LOWER, 0.001, 0},
    {FIGURE_COLLAPSED, ALWAYS, 0.05, 0},          {FIGURE_LATENCY_P99, ALWAYS, 0.01, 0.02},
    {FIGURE_WASTED_CALLS, IF_SAME_JOBS, 1, 0.02}, {FIGURE_AMPLIFICATION, IF_OTHER_JOBS, 0.002, 0},
    {FIGURE_MAKESPAN, IF_LOAD_ENDS, 0.01, 0.02},  {FIGURE_COST, IF_SAME_JOBS, 0, 0.02},
    {FIGURE_UNRECOVERED, ALWAYS, 0.05, 0},        {FIGURE_RECOVERY, ALWAYS, 5, 0.1},
};

/* Multiples of a threshold. A LARGE gap is reported even if the test cannot confirm it. Without
 * pairs, a confirmed gap must also be over UNPAIRED, which gives up small changes for fewer false
 * alarms. */
enum { LARGE = 10, UNPAIRED = 5 };

/* The gaps within pairs. Results saved by older versions have no figures by run. */
static struct sample gaps_of(const struct result_row *old, const struct result_row *new,
                             enum figure_id id) {
    struct sample gaps = {0};
    for (size_t run = 0; run < old->by_run[id].count && run < new->by_run[id].count; run++) {
        sample_add(&gaps, new->by_run[id].items[run] - old->by_run[id].items[run]);
    }
    return gaps;
}

static struct sample sample_of(const struct result_row *row, enum figure_id id, size_t runs) {
    return sample_from_ci95(isnan(row->ci95[id]) ? 1 : runs, row->mean[id], row->ci95[id]);
}

/* How long a load that lasts is simulated is our choice, so its totals say nothing by themselves.
 */
static bool applies(const struct threshold *threshold, const struct result_row *old,
                    const struct result_row *new) {
    bool lasts = json_get(old->json, "long_run") || json_get(new->json, "long_run");
    bool same_jobs = !lasts || old->mean[FIGURE_JOBS] == new->mean[FIGURE_JOBS];
    const bool holds[] = {[ALWAYS] = true,
                          [IF_LOAD_ENDS] = !lasts,
                          [IF_SAME_JOBS] = same_jobs,
                          [IF_OTHER_JOBS] = !same_jobs,
                          [IF_LOWER] =
                              new->mean[threshold->measure] < new->worst[FIGURE_SUCCESS_RATE]};
    return holds[threshold->when];
}

static enum direction change_in(const struct baseline *comparison,
                                const struct threshold *threshold, const struct result_row *old,
                                const struct result_row *new) {
    struct sample before = sample_of(old, threshold->measure, comparison->old_runs);
    struct sample after = sample_of(new, threshold->measure, comparison->new_runs);
    struct sample gaps = gaps_of(old, new, threshold->measure);
    bool by_run = comparison->same_seeds && gaps.count;
    bool are_paired =
        by_run || (comparison->same_seeds && comparison->old_runs == comparison->new_runs);
    double gap = by_run ? gaps.mean : after.mean - before.mean;
    double p_value = by_run ? sample_p_value(&gaps) : samples_p_value(&before, &after);
    double size = fabs(gap) / fmax(threshold->least_gap, threshold->least_share * before.mean);
    bool more_is_better = figure_is(threshold->measure, MORE_IS_BETTER);
    enum direction direction = (gap > 0) == more_is_better ? BETTER : WORSE;
    if (are_paired) {
        return size > (p_value < FALSE_ALARMS ? 1 : LARGE) ? direction : UNCHANGED;
    }
    size_t tests = comparison->rows * COUNT_OF(THRESHOLDS);
    if (p_value < FALSE_ALARMS / (double)tests) {
        return size > UNPAIRED ? direction : UNCHANGED;
    }
    if (!(size > LARGE) || direction == BETTER) {
        return UNCHANGED;
    }
    /* If the settings changed too, a heavy loss of jobs is worse without further proof. */
    return !comparison->same_settings && more_is_better && size > LARGE * UNPAIRED ? direction
                                                                                   : UNDECIDED;
}

size_t run_count(double runs) {
    return runs >= 1 && runs < 1e9 ? (size_t)runs : 1;
}

cJSON *comparison_add(struct baseline *comparison, const char *name, enum direction direction) {
    cJSON *item = cJSON_CreateObject();
    json_put(item, "name", json_text(name));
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

cJSON *number_or_none(double number) {
    return isnan(number) ? NULL : cJSON_CreateNumber(number);
}

void compare_rows(struct baseline *comparison, const void *old, const void *new) {
    const struct result_row *before = old;
    const struct result_row *after = new;
    bool loses_jobs = false;
    for (size_t i = 0; i < COUNT_OF(THRESHOLDS); i++) {
        enum figure_id id = THRESHOLDS[i].measure;
        enum direction change = applies(&THRESHOLDS[i], before, after)
                                    ? change_in(comparison, &THRESHOLDS[i], before, after)
                                    : UNCHANGED;
        /* Dropping jobs makes everything else look better. */
        if (change != UNCHANGED && !(loses_jobs && change == BETTER)) {
            comparison_add_figure(comparison, after->name, change, figure_specs[id].path,
                                  number_or_none(before->mean[id]),
                                  number_or_none(after->mean[id]));
        }
        loses_jobs |= figure_is(id, MORE_IS_BETTER) && (change == WORSE || change == UNDECIDED);
    }
}

enum direction worse_unless_chance(const struct baseline *comparison) {
    return !comparison->same_seeds && comparison->same_settings ? UNDECIDED : WORSE;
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
    JSON_EACH (item, old) {
        any = any || (!json_get(new, item->string) && differs(item, NULL));
    }
    JSON_EACH (item, new) {
        any = any || differs(json_get(old, item->string), item);
    }
    return any;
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
    comparison->same_settings = !parts.length;
    if (parts.length) {
        cJSON_AddItemToArray(notes, json_printf("%s, which may explain any change.", parts.data));
    }
    text_free(&parts);
    if (!comparison->same_seeds) {
        cJSON_AddItemToArray(
            notes, json_text("The seeds differ, so only a gross change can be told from chance. "
                             "Give both the same --seed to compare them run by run."));
    }
    if (old->partial) {
        cJSON_AddItemToArray(notes, json_text("The baseline is a partial result."));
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
                                  .same_seeds = strcmp(old->seed, new->seed) == 0,
                                  .old_runs = run_count(old->runs),
                                  .new_runs = run_count(new->runs),
                                  .rows = new->rows.count};
    add_notes(&comparison, notes, old, new);
    compare(&comparison, old, new);
    if (!comparison.pairs) {
        error_set(error,
                  "the baseline has no row in common with the result, so nothing can be compared");
        cJSON_Delete(changes);
        return NULL;
    }
    json_put(changes, "regressed", cJSON_CreateBool(comparison.regressed));
    return changes;
}

bool fault_has_spread(const cJSON *from, const cJSON *to) {
    int news = cJSON_GetArraySize(to) - !cJSON_GetArraySize(from);
    JSON_EACH (call, to) {
        JSON_EACH (earlier, from) {
            news -= cJSON_Compare(call, earlier, true);
        }
    }
    return news > 0;
}
