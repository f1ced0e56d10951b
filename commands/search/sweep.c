#include "commands/search/sweep.h"

#include "commands/study/advice.h"
#include "common/file.h"
#include "common/platform/waiting.h"
#include "common/version.h"

#include <errno.h>
#include <stdlib.h>

static bool cannot_write(const struct sweep *sweep, struct error *error) {
    return fail(error, "cannot write %s: %s", sweep->checkpoint_path.data, strerror(errno));
}

bool sweep_resume(struct sweep *sweep, const char *folder, const char *name, struct error *error) {
    text_printf(&sweep->checkpoint_path, "%s/unfinished-%s.jsonl", folder, name);
    sweep->checkpoint = fopen(sweep->checkpoint_path.data, "a+e");
    if (!sweep->checkpoint) {
        return cannot_write(sweep, error);
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, sweep->checkpoint) > 0) {
        sweep_take_point(sweep->points, sweep->grid->point_count,
                         cJSON_ParseWithOpts(line, NULL, true)); /* a kill can cut a line short */
    }
    free(line);
    return true;
}

bool sweep_take_point(cJSON **points, size_t count, cJSON *point) {
    double index = json_number(point, "index");
    bool is_new = index >= 0 && index < (double)count && !points[(size_t)index];
    if (is_new) {
        points[(size_t)index] = point;
    } else {
        cJSON_Delete(point);
    }
    return is_new;
}

static bool save_point(struct sweep *sweep, const cJSON *point, struct error *error) {
    char *line = sweep->checkpoint ? cJSON_PrintUnformatted(point) : NULL;
    bool written =
        !line || (fprintf(sweep->checkpoint, "\n%s\n", line) > 0 && fflush(sweep->checkpoint) == 0);
    cJSON_free(line);
    return written || cannot_write(sweep, error);
}

void sweep_close(struct sweep *sweep, bool is_saved) {
    if (sweep->checkpoint && (fclose(sweep->checkpoint), is_saved)) {
        remove(sweep->checkpoint_path.data);
    }
    text_free(&sweep->checkpoint_path);
}

static bool blame_point(const cJSON *changes, struct error *error) {
    struct text where = {0};
    for (const cJSON *change = changes->child; change; change = change->next) {
        text_printf(&where, "%s--vary %s=%.80s", where.length ? " " : "", change->string,
                    change->valuestring);
    }
    error_prefix(error, "%s", text_string(&where));
    text_free(&where);
    return false;
}

bool sweep_check(const struct sweep *sweep, struct error *error) {
    bool valid = true;
    for (size_t index = 0; valid && index < sweep->grid->point_count; index++) {
        struct scenario scenario = {0};
        cJSON *changes = grid_changes(sweep->grid, index);
        valid =
            study_variant(sweep->study, changes, &scenario, error) || blame_point(changes, error);
        scenario_free(&scenario);
        cJSON_Delete(changes);
    }
    return valid;
}

static size_t points_in_shard(const struct sweep *sweep) {
    return (sweep->grid->point_count + sweep->shard_count - 1 - sweep->shard_index) /
           sweep->shard_count;
}

/* Judged by one point, before the time goes into the rest. A quarter is left for points that are
 * larger, and for their deeper indentation in the result. */
static bool check_size(const struct sweep *sweep, const cJSON *point, struct error *error) {
    struct text printed = {0};
    json_print(&printed, point);
    size_t bytes = printed.length * sweep->grid->point_count;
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
    size_t last = sweep->grid->point_count - 1;
    cJSON_AddNumberToObject(point, "index", (double)index);
    json_put(point, "values", grid_point_json(sweep->grid, index));
    json_put(point, "strategies", comparison_json(&there->comparison, false));
    json_put(point, "expectations",
             rules_json(there->arms.rules, there->arms.rule_count, there->comparison.summaries,
                        there->comparison.count, &(bool){true}));
    if (sweep->experiments) {
        bottlenecks_add(&study, &there->arms, &there->comparison, json_get(point, "strategies"));
    }
    bool may_be_chosen = false;
    const cJSON *expectation;
    cJSON_ArrayForEach (expectation, json_get(point, "expectations")) {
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
    cJSON *changes = grid_changes(sweep->grid, index);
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
    for (size_t i = sweep->shard_index; i < sweep->grid->point_count; i += sweep->shard_count) {
        missing += !sweep->points[i];
    }
    return missing;
}

void sweep_put_points(cJSON **points, size_t count, cJSON *result) {
    cJSON *list = cJSON_AddArrayToObject(result, "points");
    for (size_t i = 0; i < count; i++) {
        cJSON_AddItemToArray(list, points[i]);
        points[i] = NULL;
    }
    if (!json_get(result, "shard") && !json_get(result, "partial")) {
        knees_add(result);
    }
}

bool sweep_meets_rules(const cJSON *result) {
    const cJSON *point;
    cJSON_ArrayForEach (point, json_get(result, "points")) {
        const cJSON *expectation;
        cJSON_ArrayForEach (expectation, json_get(point, "expectations")) {
            if (!cJSON_IsTrue(json_get(expectation, "passed"))) {
                return false;
            }
        }
    }
    return true;
}
