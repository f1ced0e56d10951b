/* A sweep's finished points, one JSON line each, so that it can go on after an interrupt or a kill.
 */
#pragma once

#include "common/json.h"

#include <stdio.h>

/* Start from `{0}`, which keeps nothing. */
struct checkpoint {
    struct text path;
    FILE *file;
};

/* Puts what an earlier try finished into `points`, by index. */
bool checkpoint_open(struct checkpoint *checkpoint, const char *folder, const char *name,
                     cJSON **points, size_t point_count, struct error *error);

/* Safe from any thread. */
bool checkpoint_add(struct checkpoint *checkpoint, const cJSON *point, struct error *error);

/* Removes the file if the sweep is done and saved. */
void checkpoint_close(struct checkpoint *checkpoint, bool done);
