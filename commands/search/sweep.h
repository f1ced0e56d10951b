#pragma once

#include "commands/search/grid.h"

#include <stdio.h>

struct sweep {
    const struct study *study;
    struct grid grid;
    bool experiments;   /* for bottlenecks and unknowns */
    size_t shard_index; /* from 0; a shard has every `shard_count`th point */
    size_t shard_count;
    cJSON *points[MOST_POINTS]; /* by index; NULL until finished */
    FILE *checkpoint;           /* the finished points, one JSON line each; may be NULL */
    struct text checkpoint_path;
};

/* Whether every point is a valid scenario. It runs nothing. */
bool sweep_check(const struct sweep *sweep, struct error *error);

/* Runs the shard's missing points. An interrupt leaves some missing, which is no failure. */
bool sweep_run(struct sweep *sweep, struct error *error);

size_t sweep_missing(const struct sweep *sweep);

/* Moves the finished points into the result. A whole sweep gets its knees too. */
void sweep_put_points(struct sweep *sweep, cJSON *result);

bool sweep_meets_rules(const cJSON *result);

/* Takes up what an earlier try with that fingerprint finished, and saves each point from now on. */
bool sweep_resume(struct sweep *sweep, const char *folder, const char *fingerprint,
                  struct error *error);

/* Also removes those saved points, once the whole result is saved. */
void sweep_free(struct sweep *sweep, bool is_saved);

/* The sweep that these parts are the whole of, just as one process would have made it. It takes the
 * points out of the parts. `paths` name them in errors. */
cJSON *shards_merge(cJSON *const *parts, const char *const *paths, size_t count,
                    struct error *error);
