/* The twin of a provider: a scenario with the limits, latency and faults that a log shows, and the
 * log's jobs as its trace. */
#pragma once

#include "commands/explain/incident.h"

/* The scenario's `server`. Its time 0 is the incident's first request. */
cJSON *twin_server(const struct incident *incident);

/* The jobs as CSV, with nothing but times and sizes. `served_only` takes each failed request as
 * one that came back later. */
void twin_jobs(const struct incident *incident, bool served_only, struct text *csv);

/* Sends the log's own requests, or only its first attempts, through the twin's limiters. Sets
 * `refused` for each request, and returns how many were. */
size_t twin_replay(const struct incident *incident, bool with_retries, bool *refused);
