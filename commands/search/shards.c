/* Merges the parts of a sweep. */
#include "commands/search/sweep.h"
#include "common/memory.h"

#include <stdlib.h>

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
    const cJSON *axis;
    cJSON_ArrayForEach (axis, json_get(part, "vary")) {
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
    cJSON **points = allocate(expected, sizeof(cJSON *));
    for (size_t i = 0; i < count; i++) {
        cJSON *list = json_get(parts[i], "points");
        for (cJSON *point; (point = cJSON_DetachItemFromArray(list, 0));) {
            taken += sweep_take_point(points, expected, point);
        }
    }
    cJSON *result = cJSON_Duplicate(parts[0], true);
    cJSON_DeleteItemFromObjectCaseSensitive(result, "shard");
    cJSON_DeleteItemFromObjectCaseSensitive(result, "points");
    sweep_put_points(points, expected, result);
    free((void *)points);
    if (!expected || taken != expected) {
        error_set(error, "the shards hold %zu of the sweep's %zu points; one was edited", taken,
                  expected);
        cJSON_Delete(result);
        return NULL;
    }
    return result;
}
