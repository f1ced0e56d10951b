/* What did best, and whether that survives a change of the limiter that providers do not publish.
 */
#pragma once

#include "sim/comparison.h"

/* Adds `advice` to the result when two strategies or more were compared. */
void advice_add(const struct scenario *scenario, const struct run_options *options,
                const struct comparison *comparison, bool try_other_windows, cJSON *result);

/* Adds `oracle` to the result, and to each of its rows the makespan against it. Adds nothing
 * when the oracle cannot finish within the limits of a run. */
void advice_add_oracle(const struct scenario *scenario, const struct run_options *options,
                       cJSON *result);

/* Adds `oversize` if some jobs are larger than a whole token limit. Not every dialect says so. */
void advice_add_oversize(const struct scenario *scenario, uint64_t seed, cJSON *result);
