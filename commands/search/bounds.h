/* What arithmetic alone says about a key, with no retries, bursts or noise. */
#pragma once

#include "sim/scenario/scenario.h"

/* The least of a limit, the capacity or the workers that carries the mean load, or the most load
 * that those carry. A batch has a mean load only under a rule on its makespan. NaN without one.
 * `scenario` is one arm, with `key` at `value`, and `served` is the share of the load to carry. */
double arithmetic_bound(const struct scenario *scenario, const char *key, double value,
                        double served, uint64_t seed);

/* The multiple of an arm's mean load that the servers which it reaches can carry. */
double arithmetic_share(const struct scenario *scenario, uint64_t seed);

/* "server.rpm" for "endpoints.east.server.rpm"; any other key as it is. */
const char *key_in_server(const char *key);
