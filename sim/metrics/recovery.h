/* How long after a spike or an outage a run is well again, if ever.
 *
 * A job is hurt if it is lost, or takes a second more than the p99 from before the trouble. Take
 * the jobs that became due after it, in order, and add up (hurt - threshold), the threshold being a
 * tenth above the share that was lost before. The sum climbs while the harm lasts and falls after
 * it, so its peak is the recovery; stray failures do not move it. This is Page's CUSUM estimate of
 * a change point ("Continuous Inspection Schemes", 1954). */
#pragma once

#include "sim/metrics/histogram.h"
#include "sim/scenario/workload.h"

struct recovery_bin {
    int32_t due;
    int32_t hurt;
    int32_t self_made; /* lost, and not to a fault or a spent quota */
};

/* Start from `{0}`. */
struct recovery_watch {
    int64_t due_before;
    int64_t ended_before;
    struct histogram latency_before;
    int64_t slow_us; /* 0 until the trouble is over */
    int64_t bin_us;
    struct recovery_bin *bins; /* by when jobs were due, from the trouble's end */
    size_t used;
    size_t capacity;
};

struct recovery {
    bool is_known;  /* there was trouble, and jobs after it */
    double after_s; /* NaN: not by the end of the arrivals */
    bool is_stuck;  /* most jobs are still lost at the end, under a load that was served before */
};

void recovery_note_job(struct recovery_watch *watch, const struct workload *workload,
                       int64_t due_us, int64_t ended_us, bool succeeded, bool self_made);
struct recovery recovery_of(const struct recovery_watch *watch, const struct workload *workload);
void recovery_free(struct recovery_watch *watch);
