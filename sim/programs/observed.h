/* A real program's figures, from the server's side. What the server cannot know is null. */
#pragma once

#include "sim/metrics/tally.h"
#include "sim/programs/jobs.h"

/* Counts one request, whose times must run from the start. */
void observed_request(struct tally *tally, const struct observation *observation);

/* The figures that requests alone give, with nothing known of the jobs behind them. */
void observed_traffic_figures(const struct tally *tally, struct figures *figures);

/* For a batch that is all due at the first request. `tally` starts from `{0}`. */
struct job_count observed_batch(const struct observer *observer, struct batch batch,
                                struct tally *tally, struct figures *figures);
