#include "reports/grid.h"

#include <string.h>

struct axis axis_of(const cJSON *sweep, int place) {
    const cJSON *varied = cJSON_GetArrayItem(array_at(sweep, "vary"), place);
    struct axis axis = {.key = json_string(varied, "key", ""),
                        .values = array_at(varied, "values"),
                        .numeric = true};
    const cJSON *value;
    cJSON_ArrayForEach (value, axis.values) {
        axis.count++;
        axis.numeric &= cJSON_IsNumber(value);
    }
    return axis;
}

size_t axis_place(const struct axis *axis, const cJSON *point) {
    const cJSON *wanted = json_get(json_get(point, "values"), axis->key);
    size_t place = 0;
    const cJSON *value;
    cJSON_ArrayForEach (value, axis->values) {
        if (cJSON_Compare(value, wanted, true)) {
            break;
        }
        place++;
    }
    return place;
}

double grid_size(const cJSON *sweep) {
    double size = 1;
    const cJSON *varied;
    cJSON_ArrayForEach (varied, array_at(sweep, "vary")) {
        size *= cJSON_GetArraySize(array_at(varied, "values"));
    }
    return size;
}

struct roster grid_roster(const cJSON *sweep, size_t label_columns) {
    return roster_make(cJSON_GetArrayItem(array_at(sweep, "points"), 0), label_columns);
}

const cJSON *point_row(const cJSON *point, size_t index) {
    return cJSON_GetArrayItem(array_at(point, "strategies"), (int)index);
}

enum rules_outcome point_rules(const cJSON *point, const cJSON *row) {
    enum rules_outcome outcome = RULES_ABSENT;
    const cJSON *expectation;
    cJSON_ArrayForEach (expectation, array_at(point, "expectations")) {
        if (strcmp(json_string(expectation, "strategy", ""), row_name(row)) == 0) {
            if (!cJSON_IsTrue(json_get(expectation, "passed"))) {
                return RULES_UNMET;
            }
            outcome = RULES_MET;
        }
    }
    return outcome;
}
