/* Reading the points of a sweep. */
#ifndef REPORTS_GRID_H
#define REPORTS_GRID_H

#include "reports/roster.h"

struct axis {
    const char *key;
    const cJSON *values;
    size_t count;
    bool numeric; /* Every value is a number. */
};

/* Of the key at `place` in `vary`. */
struct axis axis_of(const cJSON *sweep, int place);

/* Where a point's value is among the axis's values; `count` if it is none of them. */
size_t axis_place(const struct axis *axis, const cJSON *point);

/* How many points the whole sweep has. */
double grid_size(const cJSON *sweep);

/* The strategies, from the first point. */
struct roster grid_roster(const cJSON *sweep, size_t label_columns);

/* A point's row for strategy `index` of the roster, or NULL. */
const cJSON *point_row(const cJSON *point, size_t index);

enum rules_outcome { RULES_ABSENT, RULES_MET, RULES_UNMET };
enum rules_outcome point_rules(const cJSON *point, const cJSON *row);

#endif
