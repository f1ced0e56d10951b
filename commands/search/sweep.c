#include "commands/search/sweep.h"

#include "commands/search/knee.h"
#include "commands/study/bottleneck.h"
#include "common/file.h"
#include "common/platform/waiting.h"
#include "sim/metrics/expectations.h"

static bool blame_point(const struct grid *grid, size_t index, struct error *error) {
    struct change changes[MOST_AXES];
    grid_point(grid, index, changes);
    struct text where = {0};
    for (size_t i = 0; i < grid->axis_count; i++) {
        text_printf(&where, "%s--vary %s=%.80s", i ? " " : "", changes[i].key, changes[i].value);
    }
    error_prefix(error, "%s", text_string(&where));
    text_free(&where);
    return false;
}

static bool read_point(const struct sweep *sweep, size_t index, struct scenario *scenario,
                       struct error *error) {
    struct change changes[MOST_AXES];
    grid_point(sweep->grid, index, changes);
    return study_variant(sweep->study, changes, sweep->grid->axis_count, scenario, error);
}

bool sweep_check(const struct sweep *sweep, struct error *error) {
    for (size_t index = 0; index < sweep->grid->point_count; index++) {
        struct scenario scenario;
        if (!read_point(sweep, index, &scenario, error)) {
            return blame_point(sweep->grid, index, error);
        }
        scenario_free(&scenario);
    }
    return true;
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

static bool run_point(void *context, size_t task, struct error *error) {
    struct sweep *sweep = context;
    size_t index = sweep->shard_index + task * sweep->shard_count;
    struct scenario scenario;
    if (sweep->points[index] || !read_point(sweep, index, &scenario, error)) {
        return sweep->points[index];
    }
    struct run_options options = study_task_options(sweep->study, points_in_shard(sweep));
    struct comparison comparison;
    if (comparison_run(&scenario, &options, &comparison, error)) {
        bool all_hold = true;
        cJSON *point = sweep->points[index] = cJSON_CreateObject();
        cJSON_AddNumberToObject(point, "index", (double)index);
        json_put(point, "values", grid_point_json(sweep->grid, index));
        json_put(point, "strategies", comparison_json(&comparison, false));
        if (sweep->finds_bottlenecks) {
            bottlenecks_add(&scenario, &options, &comparison, json_get(point, "strategies"));
        }
        json_put(point, "expectations",
                 rules_json(scenario.rules, scenario.rule_count, comparison.summaries,
                            comparison.count, &all_hold));
        comparison_free(&comparison);
    }
    scenario_free(&scenario);
    if (!sweep->points[index]) {
        return blame_point(sweep->grid, index, error);
    }
    return (task > 0 || check_size(sweep, sweep->points[index], error)) &&
           checkpoint_add(&sweep->checkpoint, sweep->points[index], error);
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
