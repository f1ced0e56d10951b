#pragma once

#include "commands/search/checkpoint.h"
#include "commands/search/grid.h"

struct sweep {
    const struct study *study;
    const struct grid *grid;
    bool finds_bottlenecks;
    size_t shard_index; /* from 0; a shard has every `shard_count`th point */
    size_t shard_count;
    cJSON **points; /* by index; NULL until finished */
    struct checkpoint checkpoint;
};

/* Whether every point is a valid scenario. It runs nothing. */
bool sweep_check(const struct sweep *sweep, struct error *error);

/* Runs the shard's missing points. An interrupt leaves some missing, which is no failure. */
bool sweep_run(struct sweep *sweep, struct error *error);

size_t sweep_missing(const struct sweep *sweep);

/* Moves `points`, those that are not NULL, into the result. A whole sweep gets its knees too. */
void sweep_put_points(cJSON **points, size_t count, cJSON *result);

bool sweep_meets_rules(const cJSON *result);
