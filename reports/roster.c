#include "reports/roster.h"

#include "common/memory.h"
#include "reports/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *row_name(const cJSON *row) {
    return json_string(row, "name", json_string(row, "strategy", ""));
}

double number_at(const cJSON *object, const char *path) {
    double number = cJSON_GetNumberValue(json_at(object, path));
    return isfinite(number) ? number : NAN;
}

const cJSON *array_at(const cJSON *object, const char *key) {
    const cJSON *array = json_get(object, key);
    return cJSON_IsArray(array) ? array : NULL;
}

static size_t place_of(const struct roster *roster, const char *name) {
    size_t place = 0;
    while (place < roster->count && strcmp(row_name(roster->rows[place]), name) != 0) {
        place++;
    }
    return place;
}

const char *strategy_colour(size_t index) {
    /* Okabe and Ito's colour-blind-safe set, with Tol's indigo and wine for black and yellow. */
    static const char *const COLOURS[COLOUR_COUNT] = {"#0072B2", "#E69F00", "#009E73", "#CC79A7",
                                                      "#56B4E9", "#D55E00", "#332288", "#882255"};
    return COLOURS[index % COLOUR_COUNT];
}

struct roster roster_make(const cJSON *result, size_t label_columns) {
    return roster_of(array_at(result, "strategies"), label_columns);
}

struct roster roster_of(const cJSON *rows, size_t label_columns) {
    struct roster roster = {.rows =
                                allocate((size_t)cJSON_GetArraySize(rows) + 1, sizeof(cJSON *))};
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        const char *name = row_name(row);
        bool repeated = place_of(&roster, name) < roster.count;
        roster.numbered |= repeated || columns_of(name) > label_columns || has_unseen_parts(name);
        roster.rows[roster.count++] = row;
    }
    for (size_t i = 0; i < roster.count; i++) {
        struct text *label = lines_add(&roster.labels);
        if (roster.numbered) {
            text_printf(label, "#%zu ", i + 1);
        }
        size_t room = label_columns > label->length ? label_columns - label->length : 1;
        add_shortened(label, row_name(roster.rows[i]), room);
    }
    return roster;
}

void roster_free(struct roster *roster) {
    free((void *)roster->rows);
    lines_free(&roster->labels);
}

const cJSON *roster_row(const struct roster *roster, const char *name) {
    size_t place = place_of(roster, name);
    return place < roster->count ? roster->rows[place] : NULL;
}

const char *roster_label(const struct roster *roster, const char *name) {
    size_t place = place_of(roster, name);
    return place < roster->count ? lines_at(&roster->labels, place) : name;
}
