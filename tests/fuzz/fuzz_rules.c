/* What flags carry, one a line: each is tried as a rule, as a --vary and as a --set. */
#include "commands/search/grid.h"
#include "sim/scenario/builtin.h"
#include "sim/scenario/overrides.h"
#include "tests/fuzz/input.h"

#include <math.h>

enum { MOST_LINES = 8 };

static void try_rule(const char *text) {
    struct rule rule;
    struct error error = {0};
    if (rule_parse(text, &rule, &error)) {
        require(isfinite(rule.bound) && rule.strategy_length < strlen(text), "a rule is whole");
        require(rule_covers(&rule, "naive") || rule.strategy_length, "no name covers all");
    } else {
        require_one_line(&error);
    }
}

static void try_axes(char *const *lines, size_t count) {
    struct grid grid = {0};
    struct error error = {0};
    bool valid = count > 0;
    for (size_t i = 0; valid && i < count; i++) {
        valid = grid_add_axis(&grid, lines[i], &error);
    }
    if (valid) {
        require(grid.point_count >= 1 && grid.point_count <= MOST_POINTS, "a grid has points");
        cJSON_Delete(grid_json(&grid));
        cJSON_Delete(grid_point_json(&grid, grid.point_count - 1));
    }
    grid_free(&grid);
}

static void try_settings(char *const *lines, size_t count) {
    cJSON *json = cJSON_Parse(builtin_json("outage-529"));
    struct error error = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < count; i++) {
        char *value = lines[i];
        const char *key = strsep(&value, "=");
        if (value) {
            valid = override_key(json, key, value, &error);
        } else {
            override_strategies(json, &key, 1);
        }
    }
    struct scenario scenario;
    if (valid && scenario_read(json, &scenario, &error)) {
        scenario_free(&scenario);
    } else {
        require_one_line(&error);
    }
    cJSON_Delete(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_string(data, size);
    char *lines[MOST_LINES];
    size_t count = 0;
    for (char *rest = text; *rest && count < MOST_LINES; count++) {
        lines[count] = take_line(&rest);
        try_rule(lines[count]);
    }
    try_axes(lines, count);
    try_settings(lines, count);
    free(text);
    return 0;
}
