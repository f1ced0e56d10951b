#include "sim/metrics/split.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

void split_add_run(struct split *split, size_t run, size_t run_count,
                   const struct endpoint_tally *endpoints, size_t count, bool is_shown) {
    if (!split->count) {
        *split = (struct split){count, allocate(run_count * count, sizeof *split->by_run),
                                allocate(count, sizeof *split->shown)};
    }
    for (size_t i = 0; i < count; i++) {
        split->by_run[run * count + i] = endpoints[i].counts;
    }
    if (is_shown) {
        memcpy(split->shown, endpoints, count * sizeof *endpoints);
    }
}

static cJSON *endpoint_json(const struct split *split, size_t index, size_t run_count) {
    struct endpoint_counts sum = {0};
    for (size_t run = 0; run < run_count; run++) {
        const struct endpoint_counts *counts = &split->by_run[run * split->count + index];
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
            sum.replies[cause] += counts->replies[cause];
        }
        sum.cancelled += counts->cancelled;
        sum.cost += counts->cost;
    }
    double runs = (double)run_count;
    cJSON *replies = cJSON_CreateObject();
    int64_t attempts = sum.cancelled;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        attempts += sum.replies[cause];
        if (sum.replies[cause]) {
            json_put(replies, cause_names[cause], json_figure((double)sum.replies[cause] / runs));
        }
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", split->shown[index].name);
    json_put(json, "attempts", json_figure((double)attempts / runs));
    json_put(json, "replies", replies);
    json_put(json, "cancelled_calls", json_figure((double)sum.cancelled / runs));
    json_put(json, "cost", json_figure(sum.cost / runs));
    return json;
}

cJSON *split_json(const struct split *split, size_t run_count, bool with_charts) {
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < split->count; i++) {
        cJSON *json = endpoint_json(split, i, run_count);
        if (with_charts) {
            json_put(json, "timeline", timeline_json(&split->shown[i].timeline));
        }
        cJSON_AddItemToArray(list, json);
    }
    return list;
}

void split_free(struct split *split) {
    free(split->by_run);
    free(split->shown);
}
