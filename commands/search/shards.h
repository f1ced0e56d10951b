#pragma once

#include "common/json.h"

/* The sweep that these parts are the whole of, just as one process would have made it. It takes
 * the points out of the parts. `paths` name them in errors. */
cJSON *shards_merge(cJSON *const *parts, const char *const *paths, size_t count,
                    struct error *error);
