/* A trace at more or less than its own traffic: which row each job copies, and when it is due. */
#pragma once

#include "sim/logs/trace.h"

struct scaled_job {
    int64_t due_us;
    size_t row;
};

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

/* How many jobs the whole trace comes to. */
int64_t scaled_job_count(const struct trace *trace, double scale);

void scaling_start(struct scaling *scaling, const struct trace *trace, double scale,
                   uint64_t random);

/* The jobs come in order of time. There must be one left. */
struct scaled_job scaling_next(struct scaling *scaling);
