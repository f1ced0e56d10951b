/* Yields a workload's due times, in order. */
#pragma once

#include "sim/scenario/workload.h"

/* A trace at more or less than its own traffic: which row each job copies, and when it is due. */
struct scaling {
    const struct trace *trace;
    uint64_t random;
    int64_t jobs; /* of the whole trace */
    int64_t jobs_given;
    size_t next_row;

    int64_t tick_us; /* of the clock that stamped the rows */
    size_t bursty_end_row;

    /* The rows that are being copied, and the time over which their copies come. */
    size_t first_row;
    size_t end_row;
    double copy_us; /* the next one's time */
    double end_us;
    int64_t copies_left;
    uint64_t shuffle;
};

struct arrivals {
    const struct workload *workload;
    uint64_t random;
    int64_t next_job;
    int64_t next_us; /* NEVER_US after the last */

    size_t next_row; /* with a trace */
    struct scaling scaling;

    double exact_s; /* with a rate */

    /* With a load that changes. */
    double log_share_left; /* of the whole load's area */
    double area;
    size_t segment;
    double area_before;
    int64_t segment_start_us;
};

void arrivals_start(struct arrivals *arrivals, const struct workload *workload, uint64_t seed);
void arrivals_advance(struct arrivals *arrivals);

/* How many jobs the whole trace comes to. */
int64_t scaled_job_count(const struct trace *trace, double scale);

void scaling_start(struct scaling *scaling, const struct trace *trace, double scale,
                   uint64_t random);

/* Returns the next job's row. The jobs come in order of time, and there must be one left. */
size_t scaling_next(struct scaling *scaling, int64_t *due_us);
