/* Yields a workload's due times, in order. */
#pragma once

#include "sim/scenario/scaling.h"
#include "sim/scenario/workload.h"

struct arrivals {
    const struct workload *workload;
    uint64_t random;
    int64_t next_job;
    int64_t next_us; /* NEVER_US after the last */

    double exact_s; /* with a rate */

    /* With a trace. */
    struct scaling scaling;
    size_t next_row;

    /* With a load that changes. */
    double log_share_left; /* of the whole load's area */
    double area;
    size_t segment;
    double area_before;
    int64_t segment_start_us;
};

void arrivals_start(struct arrivals *arrivals, const struct workload *workload, uint64_t seed);
void arrivals_advance(struct arrivals *arrivals);
