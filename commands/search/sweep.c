/* Runs the points of a sweep, and puts together those of its shards. */
#include "commands/search/sweep.h"

#include "commands/study/advice.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/statistics.h"

#include <errno.h>
#include <stdlib.h>

static bool cannot_write(const struct sweep *sweep, struct error *error) {
    return fail(error, "cannot write %s: %s", sweep->checkpoint_path.data, strerror(errno));
}

/* Puts a point in its place, or frees it if that is taken or there is none. */
static bool take_point(struct sweep *sweep, cJSON *point) {
    double index = json_number(point, "index");
    bool is_new =
        index >= 0 && index < (double)sweep->grid.point_count && !sweep->points[(size_t)index];
    if (is_new) {
        sweep->points[(size_t)index] = point;
    } else {
        cJSON_Delete(point);
    }
    return is_new;
}

bool sweep_resume(struct sweep *sweep, const char *folder, const char *fingerprint,
                  struct error *error) {
    text_printf(&sweep->checkpoint_path, "%s/unfinished-%s-%zu-of-%zu.jsonl", folder, fingerprint,
                sweep->shard_index + 1, sweep->shard_count);
    sweep->checkpoint = fopen(sweep->checkpoint_path.data, "a+e");
    if (!sweep->checkpoint) {
        return cannot_write(sweep, error);
    }
    size_t before = sweep_missing(sweep);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, sweep->checkpoint) > 0) {
        take_point(sweep, cJSON_ParseWithOpts(line, NULL, true)); /* a kill can cut a line short */
    }
    free(line);
    size_t done = before - sweep_missing(sweep);
    if (done) {
        fprintf(stderr, "Resuming: %zu of %zu points are done.\n", done, before);
    }
    return true;
}

static bool save_point(struct sweep *sweep, const cJSON *point, struct error *error) {
    char *line = sweep->checkpoint ? cJSON_PrintUnformatted(point) : NULL;
    bool written =
        !line || (fprintf(sweep->checkpoint, "\n%s\n", line) > 0 && fflush(sweep->checkpoint) == 0);
    cJSON_free(line);
    return written || cannot_write(sweep, error);
}

void sweep_free(struct sweep *sweep, bool is_saved) {
    if (sweep->checkpoint && (fclose(sweep->checkpoint), is_saved)) {
        remove(sweep->checkpoint_path.data);
    }
    text_free(&sweep->checkpoint_path);
    for (size_t i = 0; i < MOST_POINTS; i++) {
        cJSON_Delete(sweep->points[i]);
    }
    grid_free(&sweep->grid);
}

static bool blame_point(const cJSON *changes, struct error *error) {
    struct error where = {0};
    for (const cJSON *change = changes->child; change; change = change->next) {
        error_set(&where, "%s%s--vary %s=%.80s", where.message, *where.message ? " " : "",
                  change->string, change->valuestring);
    }
    return fail_at(error, "%s", where.message);
}

bool sweep_check(const struct sweep *sweep, struct error *error) {
    bool valid = true;
    for (size_t index = 0; valid && index < sweep->grid.point_count; index++) {
        struct scenario scenario = {0};
        cJSON *changes = grid_changes(&sweep->grid, index);
        valid = study_variant(sweep->study, (struct question){changes}, &scenario, error) ||
                blame_point(changes, error);
        scenario_free(&scenario);
        cJSON_Delete(changes);
    }
    return valid;
}

static size_t points_in_shard(const struct sweep *sweep) {
    return (sweep->grid.point_count + sweep->shard_count - 1 - sweep->shard_index) /
           sweep->shard_count;
}

/* Judged by one point, before the time goes into the rest. A quarter is left for points that are
 * larger, and for their deeper indentation in the result. */
static bool check_size(const struct sweep *sweep, const cJSON *point, struct error *error) {
    struct text printed = {0};
    json_print(&printed, point);
    size_t bytes = printed.length * sweep->grid.point_count;
    size_t most_bytes = RESULT_MOST_BYTES / 4 * 3;
    text_free(&printed);
    return bytes <= most_bytes ||
           fail(error,
                "the sweep's result would take about %zu MiB, over the limit of %zu MiB; use fewer "
                "points, strategies, runs or rules",
                bytes / MIB, most_bytes / MIB);
}

static cJSON *point_json(const struct sweep *sweep, size_t index, struct study study,
                         const struct what_if *there) {
    cJSON *point = cJSON_CreateObject();
    const cJSON *changes = study.changes;
    size_t last = sweep->grid.point_count - 1;
    cJSON_AddNumberToObject(point, "index", (double)index);
    json_put(point, "values", grid_point_json(&sweep->grid, index));
    json_put(point, "strategies", comparison_json(&there->comparison, false));
    json_put(point, "expectations",
             rules_json(there->arms.rules, there->arms.rule_count, there->comparison.summaries,
                        there->comparison.count, &(bool){true}));
    if (sweep->experiments) {
        bottlenecks_add(&study, &there->arms, &there->comparison, json_get(point, "strategies"));
    }
    bool may_be_chosen = false;
    JSON_EACH (expectation, json_get(point, "expectations")) {
        may_be_chosen |= cJSON_IsTrue(json_get(expectation, "passed"));
    }
    /* At every point, they would take several times as long as the sweep. */
    if (sweep->experiments && (may_be_chosen || index == 0 || index == last / 2 || index == last)) {
        study = study_in_memory(&study);
        study.changes = NULL;
        advice_add_unknowns(&study, (struct question){changes, ALL_ARMS}, NULL, point);
    }
    return point;
}

static bool run_point(void *context, size_t task, struct error *error) {
    struct sweep *sweep = context;
    size_t index = sweep->shard_index + task * sweep->shard_count;
    if (sweep->points[index]) {
        return true;
    }
    struct study study = study_for_task(sweep->study, points_in_shard(sweep));
    cJSON *changes = grid_changes(&sweep->grid, index);
    struct what_if there;
    study.changes = changes;
    bool fine = what_if(&study, (struct question){.arm = ALL_ARMS}, &there, error) ||
                blame_point(changes, error);
    cJSON *point = fine ? point_json(sweep, index, study, &there) : NULL;
    what_if_free(&there);
    cJSON_Delete(changes);
    if (!fine || interrupted()) { /* which may have cut its experiments short */
        cJSON_Delete(point);
        return fine && fail(error, "interrupted");
    }
    sweep->points[index] = point;
    return (task > 0 || check_size(sweep, point, error)) && save_point(sweep, point, error);
}

bool sweep_run(struct sweep *sweep, struct error *error) {
    return parallel_for(&sweep->study->options.parallel, points_in_shard(sweep), run_point, sweep,
                        error) ||
           interrupted();
}

size_t sweep_missing(const struct sweep *sweep) {
    size_t missing = 0;
    for (size_t i = sweep->shard_index; i < sweep->grid.point_count; i += sweep->shard_count) {
        missing += !sweep->points[i];
    }
    return missing;
}

/* The knee of a curve is the point farthest from the straight line between its ends. */

/* Of the curve's whole rise; nearer the line than this, or than its noise, it is straight. */
#define LEAST_BEND 0.1

struct curve_point {
    double x; /* first, for sorting */
    double y;
    double noise;
};

static const struct {
    const char *path;
    double least_move; /* of its highest value */
    double side;       /* success bends above the line, times below it */
} curves[] = {{"success_rate", 0.01, 1}, {"latency_s.p99", 0.2, -1}, {"makespan_s", 0.2, -1}};

static size_t collect(const cJSON *points, int row, const char *path, struct curve_point *places) {
    size_t count = 0;
    JSON_EACH (point, points) {
        const cJSON *figures = cJSON_GetArrayItem(json_get(point, "strategies"), row);
        places[count] = (struct curve_point){
            cJSON_GetNumberValue(cJSON_GetArrayItem(json_get(point, "values"), 0)),
            cJSON_GetNumberValue(json_at(figures, path)),
            fmax(0, cJSON_GetNumberValue(json_at(json_get(figures, "ci95"), path)))};
        count += !isnan(places[count].x) && !isnan(places[count].y);
    }
    qsort(places, count, sizeof *places, compare_doubles);
    return count;
}

/* NaN for a straight curve. */
static double find_knee(const struct curve_point *places, size_t count, double rise, double side) {
    struct curve_point first = places[0];
    struct curve_point last = places[count - 1];
    double knee = NAN;
    double farthest = LEAST_BEND * rise;
    for (size_t i = 1; i + 1 < count; i++) {
        double on_line =
            first.y + (last.y - first.y) * (places[i].x - first.x) / (last.x - first.x);
        if (side * (places[i].y - on_line) > fmax(farthest, places[i].noise)) {
            farthest = side * (places[i].y - on_line);
            knee = places[i].x;
        }
    }
    return knee;
}

static void describe_knee(const cJSON *points, int row, struct curve_point *places, cJSON *entry) {
    double knee = NAN;
    const char *figure = NULL;
    for (size_t curve = 0; !figure && curve < COUNT_OF(curves); curve++) {
        size_t count = collect(points, row, curves[curve].path, places);
        double lowest = INFINITY;
        double highest = 0;
        for (size_t i = 0; i < count; i++) {
            lowest = fmin(lowest, places[i].y);
            highest = fmax(highest, places[i].y);
        }
        if (highest - lowest > curves[curve].least_move * highest) {
            figure = curves[curve].path;
            knee = find_knee(places, count, highest - lowest, curves[curve].side);
        }
    }
    json_put(entry, "value", json_figure(knee));
    json_put(entry, "figure", json_text(isnan(knee) ? NULL : figure));
}

/* To a sweep of one numeric key. */
static void add_knees(cJSON *result) {
    const cJSON *points = json_get(result, "points");
    const cJSON *first = cJSON_GetArrayItem(points, 0);
    if (cJSON_GetArraySize(json_get(first, "values")) != 1 ||
        !cJSON_IsNumber(cJSON_GetArrayItem(json_get(first, "values"), 0))) {
        return;
    }
    struct curve_point *places = allocate((size_t)cJSON_GetArraySize(points), sizeof *places);
    cJSON_AddArrayToObject(result, "knees");
    int index = 0;
    JSON_EACH (row, json_get(first, "strategies")) {
        cJSON *entry = json_add_to(result, "knees");
        cJSON_AddStringToObject(entry, "strategy", json_string(row, "name", ""));
        describe_knee(points, index++, places, entry);
    }
    free(places);
}

void sweep_put_points(struct sweep *sweep, cJSON *result) {
    cJSON *list = cJSON_AddArrayToObject(result, "points");
    for (size_t i = 0; i < sweep->grid.point_count; i++) {
        cJSON_AddItemToArray(list, sweep->points[i]);
        sweep->points[i] = NULL;
    }
    if (!json_get(result, "shard") && !json_get(result, "partial")) {
        add_knees(result);
    }
}

bool sweep_meets_rules(const cJSON *result) {
    JSON_EACH (point, json_get(result, "points")) {
        JSON_EACH (expectation, json_get(point, "expectations")) {
            if (!cJSON_IsTrue(json_get(expectation, "passed"))) {
                return false;
            }
        }
    }
    return true;
}

static double shard_number(const cJSON *part, const char *key) {
    return json_number(json_get(part, "shard"), key);
}

static bool check_part(const cJSON *part, const cJSON *first, const char *first_path,
                       struct error *error) {
    static const char *const shared[] = {"seed",     "engine",      "runs",       "vary",
                                         "scenario", "shard.count", "fingerprint"};
    double index = shard_number(part, "index");
    double count = shard_number(part, "count");
    if (!(index >= 1 && index <= count && count <= MOST_POINTS)) {
        return fail(error, "not a shard of a sweep; only those can be merged");
    }
    if (json_get(part, "partial")) {
        return fail(error, "shard %g/%g was interrupted; run it again", index, count);
    }
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (!cJSON_Compare(json_at(part, shared[i]), json_at(first, shared[i]), true)) {
            return fail(error, "shard %g/%g is not from the same sweep as %s: its %s differs",
                        index, count, first_path, shared[i]);
        }
    }
    return true;
}

static bool check_set(cJSON *const *parts, const char *const *paths, size_t count,
                      struct error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!check_part(parts[i], parts[0], paths[0], error)) {
            return fail_at(error, "%s", paths[i]);
        }
    }
    size_t wanted = (size_t)shard_number(parts[0], "count");
    const char **found = allocate(wanted, sizeof *found);
    bool whole = true;
    for (size_t i = 0; whole && i < count; i++) {
        size_t index = (size_t)shard_number(parts[i], "index");
        whole = !found[index - 1] || fail(error, "shard %zu/%zu is given twice: %s and %s", index,
                                          wanted, found[index - 1], paths[i]);
        found[index - 1] = paths[i];
    }
    if (whole && count < wanted) {
        whole = fail(error, "missing shards:");
        for (size_t index = 0; index < wanted; index++) {
            if (!found[index]) {
                error_set(error, "%s %zu/%zu", error->message, index + 1, wanted);
            }
        }
    }
    free((void *)found);
    return whole;
}

static size_t points_expected(const cJSON *part) {
    size_t count = 1;
    JSON_EACH (axis, json_get(part, "vary")) {
        count *= count > MOST_POINTS ? 1 : (size_t)cJSON_GetArraySize(json_get(axis, "values"));
    }
    return count > MOST_POINTS ? 0 : count;
}

cJSON *shards_merge(cJSON *const *parts, const char *const *paths, size_t count,
                    struct error *error) {
    if (!check_set(parts, paths, count, error)) {
        return NULL;
    }
    size_t expected = points_expected(parts[0]);
    size_t taken = 0;
    struct sweep whole = {.grid.point_count = expected};
    for (size_t i = 0; i < count; i++) {
        cJSON *list = json_get(parts[i], "points");
        for (cJSON *point; (point = cJSON_DetachItemFromArray(list, 0));) {
            taken += take_point(&whole, point);
        }
    }
    cJSON *result = cJSON_Duplicate(parts[0], true);
    cJSON_DeleteItemFromObjectCaseSensitive(result, "shard");
    cJSON_DeleteItemFromObjectCaseSensitive(result, "points");
    sweep_put_points(&whole, result);
    if (!expected || taken != expected) {
        error_set(error, "the shards hold %zu of the sweep's %zu points; one was edited", taken,
                  expected);
        cJSON_Delete(result);
        return NULL;
    }
    return result;
}
