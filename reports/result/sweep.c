#include "reports/result/details.h"

#include <string.h>

static void decode_axis(struct decoder *decoder, const cJSON *json, void *item) {
    struct swept_axis *axis = item;
    *axis = (struct swept_axis){json_string(json, "key", ""), array_at(json, "values"),
                                .numeric = true};
    const cJSON *value;
    cJSON_ArrayForEach (value, axis->values) {
        axis->count++;
        axis->numeric &= cJSON_IsNumber(value);
    }
    REQUIRE(decoder, json_string(json, "key", NULL) && axis->count,
            "must have a key and a list of values");
}

static void decode_point(struct decoder *decoder, const cJSON *json, void *item) {
    struct point *point = item;
    *point = (struct point){json, number_at(json, "index"), json_get(json, "values")};
    REQUIRE(decoder, point->index >= 0 && cJSON_IsObject(point->values),
            "must have an index and values");
    require_items(decoder, json, "strategies");
    decode_rows(decoder, json, &point->rows, &point->expectations);
}

static void decode_knee(struct decoder *decoder, const cJSON *json, void *item) {
    (void)decoder;
    *(struct knee *)item =
        (struct knee){json_string(json, "strategy", ""),
                      figure_named(json_string(json, "figure", NULL)), number_at(json, "value")};
}

void decode_sweep(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    struct swept *sweep = decoder_allocate(decoder, 1, sizeof *sweep);
    *sweep = (struct swept){.grid_size = 1,
                            .is_shard = cJSON_IsObject(json_get(json, "shard")),
                            .shard_index = number_at(json, "shard.index"),
                            .shard_count = number_at(json, "shard.count")};
    require_items(decoder, json, "vary");
    DECODE_LIST(decoder, sweep->axes, json, "vary", decode_axis);
    REQUIRE(decoder, array_at(json, "points"), "points must be a list");
    DECODE_LIST(decoder, sweep->points, json, "points", decode_point);
    DECODE_LIST(decoder, sweep->knees, json, "knees", decode_knee);
    FOR_EACH (axis, sweep->axes) {
        sweep->grid_size *= (double)axis->count;
    }
    FOR_EACH (point, sweep->points) {
        FOR_EACH (row, point->rows) {
            if (point == sweep->points.items) {
                text_add(lines_add(&result->names), row->name);
            }
            sweep->has_cost |= row->mean[FIGURE_COST] >= 0;
        }
    }
    result->details = sweep;
}

const cJSON *point_value(const struct point *point, const struct swept_axis *axis) {
    return json_get(point->values, axis->key);
}

size_t axis_place(const struct swept_axis *axis, const struct point *point) {
    size_t place = 0;
    const cJSON *value;
    cJSON_ArrayForEach (value, axis->values) {
        if (cJSON_Compare(value, point_value(point, axis), true)) {
            break;
        }
        place++;
    }
    return place;
}

enum rules_outcome point_rules(const struct point *point, size_t index) {
    enum rules_outcome outcome = RULES_ABSENT;
    FOR_EACH (expectation, point->expectations) {
        if (strcmp(row_named(point->rows, expectation->strategy)->arm,
                   row_at(point->rows, index)->arm) == 0) {
            if (!expectation->passed) {
                return RULES_UNMET;
            }
            outcome = RULES_MET;
        }
    }
    return outcome;
}
