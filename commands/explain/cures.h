/* Runs a log's jobs on its twin: first with the client that the log shows, to see whether the twin
 * reproduces the day, and then under each change that might have saved it. */
#pragma once

#include "commands/explain/incident.h"
#include "sim/comparison.h"

/* The name of the log's own client in the twin's `strategies`. */
#define AS_LOGGED "as-logged"

/* Adds `runs`, `twin` and `cures` to the result. Returns the twin, without a workload,
 * or NULL on failure. */
cJSON *cures_add(const struct incident *incident, const struct run_options *options, cJSON *result,
                 struct error *error);
