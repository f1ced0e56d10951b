/* Finds by experiment where the client, and not the provider, sets the pace: a row's first run is
 * made again with more workers, and again with no cap on the calls in flight. */
#pragma once

#include "sim/comparison.h"

/* Adds `bottleneck` to each of `rows` (the comparison's, as JSON) that has one. */
void bottlenecks_add(const struct scenario *scenario, const struct run_options *options,
                     const struct comparison *comparison, cJSON *rows);

/* As a strategy's `concurrency`: so many that it never binds. */
#define UNCAPPED_CONCURRENCY 1000000
