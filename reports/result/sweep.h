/* The details of a result of `sweep`. */
#pragma once

#include "reports/result/result.h"

struct swept_axis {
    const char *key;
    const cJSON *values;
    size_t count;
    bool numeric; /* Every value is a number. */
};

struct point {
    const cJSON *json;
    double index;            /* In the whole grid. */
    const cJSON *values;     /* By the key of each axis. */
    struct result_rows rows; /* In the same order at every point. */
    struct expectations expectations;
};

/* Where a strategy's curve bends most. */
struct knee {
    const char *strategy;
    enum figure_id measure;
    double value;
};

struct swept {
    LIST_OF(struct swept_axis) axes;
    LIST_OF(struct point) points;
    LIST_OF(struct knee) knees;
    double grid_size; /* A shard or an interrupted sweep has fewer points, or none. */
    bool has_cost;
    bool is_shard;
    double shard_index;
    double shard_count;
};

void decode_sweep(struct decoder *decoder, struct result *result);

const cJSON *point_value(const struct point *point, const struct swept_axis *axis);

/* Where a point's value is among the axis's values; `count` if it is none of them. */
size_t axis_place(const struct swept_axis *axis, const struct point *point);

/* For the point's row at `index`, together with the other classes of its arm. */
enum rules_outcome { RULES_ABSENT, RULES_MET, RULES_UNMET };
enum rules_outcome point_rules(const struct point *point, size_t index);
