#include "commands/search/grid.h"

#include "common/times.h"

#include <string.h>

enum { POINTS_IN_A_BARE_RANGE = 10 };

static bool read_amount(const char *text, double *amount) {
    int64_t duration_us;
    if (number_parse(text, amount)) {
        return true;
    }
    bool valid = duration_parse(text, &duration_us);
    *amount = valid ? seconds_of(duration_us) : 0;
    return valid;
}

struct range {
    double from;
    double to;
    double step;   /* 0: none */
    double factor; /* 0: none */
};

/* Writes NULs into `text`. */
static bool read_range(char *text, char *dots, struct range *range) {
    char *step = dots + 2;
    const char *to = strsep(&step, ":");
    *dots = '\0';
    if (!read_amount(text, &range->from) || !read_amount(to, &range->to)) {
        return false;
    }
    if (step && *step == 'x') {
        return number_parse(step + 1, &range->factor) && range->factor > 1 && range->from > 0;
    }
    return !step || (read_amount(step, &range->step) && range->step > 0);
}

/* False if it has too many steps. */
static bool add_range(struct range range, struct strings *values) {
    bool is_bare = range.step == 0 && range.factor == 0;
    bool whole = range.from == floor(range.from) && range.to == floor(range.to) && range.to > 1 &&
                 range.step == 0;
    range.step = is_bare ? (range.to - range.from) / (POINTS_IN_A_BARE_RANGE - 1) : range.step;
    double last = NAN;
    for (int i = 0; i <= (is_bare ? POINTS_IN_A_BARE_RANGE - 1 : MOST_POINTS); i++) {
        double value =
            range.factor > 0 ? range.from * pow(range.factor, i) : range.from + range.step * i;
        if (value > range.to + 1e-9 * fabs(range.to)) {
            return true;
        }
        value = whole ? round(value) : value;
        if (value != last) {
            strings_add(values, "%.12g", value);
        }
        last = value;
    }
    return is_bare;
}

static bool add_item(char *item, struct strings *values, struct error *error) {
    char *dots = *item == '{' || *item == '[' ? NULL : strstr(item, "..");
    struct range range = {0};
    if (!*item) {
        return fail(error, "a value is empty");
    }
    if (!dots) {
        strings_add(values, "%s", item);
        return true;
    }
    if (!read_range(item, dots, &range)) {
        return fail(error, "expected a range such as 100..900, 100..900:50 or 1..64:x2");
    }
    if (range.from > range.to) {
        return fail(error, "the range is empty; put the lower end first");
    }
    return add_range(range, values) ||
           fail(error, "the range is over the limit of %d points", MOST_POINTS);
}

/* Commas inside brackets belong to a JSON value. */
static size_t item_length(const char *list) {
    size_t length = 0;
    for (int depth = 0; list[length] && (depth > 0 || list[length] != ','); length++) {
        depth += (list[length] == '[' || list[length] == '{') -
                 (list[length] == ']' || list[length] == '}');
    }
    return length;
}

static bool read_values(const char *list, struct strings *values, struct error *error) {
    bool valid = true;
    do {
        list += strspn(list, " ");
        size_t length = item_length(list);
        struct text item = {0};
        text_add_bytes(&item, list, length);
        valid = add_item(item.data, values, error);
        text_free(&item);
        list += length;
    } while (valid && values->count <= MOST_POINTS && *list++);
    return valid;
}

static bool can_vary(const char *key) {
    static const char *const fixed[] = {"name",       "description", "$schema",  "expect", "runs",
                                        "strategies", "classes",     "workload", NULL};
    return index_of(key, fixed) < 0 && !strstr(key, "workload.trace") &&
           !ends_with(key, ".workload") &&
           !(ends_with(key, ".name") && !starts_with(key, "server.")) && !ends_with(key, ".listed");
}

bool grid_add_axis(struct grid *grid, const char *text, struct error *error) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text) {
        return fail(error, "expected KEY=A,B,C or KEY=FROM..TO:STEP");
    }
    if (grid->axis_count == MOST_AXES) {
        return fail(error, "at most %d keys can vary", MOST_AXES);
    }
    struct grid_axis *axis = &grid->axes[grid->axis_count++];
    text_add_bytes(&axis->key, text, (size_t)(equals - text));
    for (const struct grid_axis *other = grid->axes; other < axis; other++) {
        if (strcmp(other->key.data, axis->key.data) == 0) {
            return fail(error, "that key varies twice");
        }
    }
    if (!can_vary(axis->key.data)) {
        return fail(error, "that key cannot be varied");
    }
    if (!read_values(equals + 1, &axis->values, error)) {
        return false;
    }
    grid->point_count = (grid->point_count ? grid->point_count : 1) * axis->values.count;
    return grid->point_count <= MOST_POINTS ||
           fail(error, "the grid is over the limit of %d points", MOST_POINTS);
}

static cJSON *values_at(const struct grid *grid, size_t index, cJSON *(*json_of)(const char *)) {
    cJSON *values = cJSON_CreateObject();
    size_t stride = grid->point_count;
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        stride /= axis->values.count;
        json_put(values, axis->key.data,
                 json_of(axis->values.items[index / stride % axis->values.count]));
    }
    return values;
}

cJSON *grid_changes(const struct grid *grid, size_t index) {
    return values_at(grid, index, json_text);
}

static cJSON *value_json(const char *text) {
    double amount;
    if (read_amount(text, &amount)) {
        return cJSON_CreateNumber(amount);
    }
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    return json ? json : cJSON_CreateString(text);
}

cJSON *grid_point_json(const struct grid *grid, size_t index) {
    return values_at(grid, index, value_json);
}

cJSON *grid_json(const struct grid *grid) {
    cJSON *axes = cJSON_CreateArray();
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "key", axis->key.data);
        for (size_t i = 0; i < axis->values.count; i++) {
            json_append(entry, "values", value_json(axis->values.items[i]));
        }
        cJSON_AddItemToArray(axes, entry);
    }
    return axes;
}

void grid_free(struct grid *grid) {
    for (size_t i = 0; i < grid->axis_count; i++) {
        text_free(&grid->axes[i].key);
        strings_free(&grid->axes[i].values);
    }
}
