#include "sim/scenario/arrivals.h"

#include "common/random.h"

/* A Poisson process with a known count is that many uniform points of the area under its rate.
 * They are drawn in rising order, and each is mapped to the time at which the area reaches it. */
static int64_t due_in_load_us(struct arrivals *arrivals) {
    const struct workload *workload = arrivals->workload;
    const struct load_segment *segments = workload->load.items;
    arrivals->log_share_left -=
        random_exponential(&arrivals->random) / (double)(workload->jobs - arrivals->next_job);
    double area = -expm1(arrivals->log_share_left) * arrivals->area - arrivals->area_before;
    const struct load_segment *segment = &segments[arrivals->segment];
    while (area >= load_segment_jobs(segment) && arrivals->segment + 1 < workload->load.count) {
        area -= load_segment_jobs(segment);
        arrivals->area_before += load_segment_jobs(segment);
        arrivals->segment_start_us += segment->length_us;
        segment = &segments[++arrivals->segment];
    }
    double slope = (segment->to_per_s - segment->rate_per_s) / seconds_of(segment->length_us);
    double rate_there = sqrt(fmax(0, segment->rate_per_s * segment->rate_per_s + 2 * slope * area));
    double into_us = area > 0 ? 2e6 * area / (segment->rate_per_s + rate_there) : 0;
    return larger(arrivals->next_us,
                  arrivals->segment_start_us + (int64_t)fmin(into_us, (double)segment->length_us));
}

static void plan_next(struct arrivals *arrivals) {
    const struct workload *workload = arrivals->workload;
    if (arrivals->next_job == workload->jobs) {
        arrivals->next_us = NEVER_US;
    } else if (workload->trace) {
        arrivals->next_row = scaling_next(&arrivals->scaling, &arrivals->next_us);
    } else if (workload->load.count) {
        arrivals->next_us = due_in_load_us(arrivals);
    } else if (!isnan(workload->rate_per_s)) {
        arrivals->exact_s +=
            random_exponential(&arrivals->random) / (workload->rate_per_s * workload->scale);
        arrivals->next_us = (int64_t)(arrivals->exact_s * 1e6);
    }
}

void arrivals_start(struct arrivals *arrivals, const struct workload *workload, uint64_t seed) {
    *arrivals = (struct arrivals){.workload = workload,
                                  .random = random_derive(seed, STREAM_ARRIVALS),
                                  .area = workload_load_jobs(workload)};
    if (workload->trace) {
        scaling_start(&arrivals->scaling, workload->trace, workload->scale, arrivals->random);
    }
    plan_next(arrivals);
}

void arrivals_advance(struct arrivals *arrivals) {
    arrivals->next_job++;
    plan_next(arrivals);
}
