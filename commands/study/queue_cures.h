/* Finds by experiment what ends a retry storm on a server that queues: the row's runs are made
 * again with a retry budget, with LIFO, with a bounded queue and with cancelling, one at a time. */
#pragma once

#include "sim/comparison.h"

/* Adds `cures` to each of `rows` (the comparison's, as JSON) that collapsed or never recovered. */
void queue_cures_add(const struct scenario *scenario, const struct run_options *options,
                     const struct comparison *comparison, cJSON *rows);
