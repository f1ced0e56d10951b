/* The points of a sweep: every combination of some keys' values. */
#pragma once

#include "commands/study/study.h"
#include "common/text.h"

enum { MOST_AXES = 6, MOST_POINTS = 10000 };

struct grid_axis {
    struct text key;
    struct strings values;
};

/* Start from `{0}`. */
struct grid {
    struct grid_axis axes[MOST_AXES];
    size_t axis_count;
    size_t point_count;
};

/* KEY=A,B,C, where an item may be a range: FROM..TO, FROM..TO:STEP or FROM..TO:xFACTOR. */
bool grid_add_axis(struct grid *grid, const char *text, struct error *error);

/* One change for each axis. The last axis changes fastest. */
cJSON *grid_changes(const struct grid *grid, size_t index);

/* The result's `vary`, and a point's `values`. */
cJSON *grid_json(const struct grid *grid);
cJSON *grid_point_json(const struct grid *grid, size_t index);

void grid_free(struct grid *grid);
