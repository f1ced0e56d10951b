/* A load that lasts: a rate with no `jobs` and no `duration`.
 *
 * A limiter starts with a whole period's allowance, so a short run passes at a rate that the limit
 * cannot sustain: a bucket under x times its limit is empty only after period / (x - 1). Such a
 * load is therefore simulated for long enough to spend that allowance several times over.
 *
 * Where something happens only once, such as an outage, so long a calm would hide what it costs.
 * The figures then come from a short run, and a long one is made as well, for the rules. */
#pragma once

#include "sim/scenario/scenario.h"

/* Sets the duration and the jobs of each workload that lasts. Call it again once traces are in. */
void lasting_resolve(struct scenario *scenario);

/* Makes a copy of such a workload run for its `long_run_us`. `segment` must outlive the copy. */
void lasting_stretch(struct workload *copy, struct load_segment *segment);
