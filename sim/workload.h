/* The `workload` part of a scenario: when jobs are due, and how large they are. */
#ifndef SIM_WORKLOAD_H
#define SIM_WORKLOAD_H

#include "common/exchange.h"
#include "sim/trace/trace.h"

#define MOST_JOBS INT64_C(100000000)

/* Constant, log-normal (median and p99) or uniform (least and most). */
struct size_config {
    int64_t median;
    int64_t p99;
    int64_t least;
    int64_t most;
};

struct workload {
    int64_t jobs;
    double rate_per_s; /* NaN: none */
    struct trace_config trace_config;
    int64_t workers;
    int64_t processes;
    struct size_config input_tokens;
    struct size_config output_tokens;
    int64_t max_tokens;
    bool stream;
    int64_t deadline_us;
    const char *model;

    const struct trace *trace; /* once loaded */
};

extern const struct shape workload_shape;

/* Yields the jobs' due times in order. */
struct arrivals {
    const struct workload *workload;
    uint64_t random;
    double exact_s;
    int64_t next_job;
    int64_t next_us; /* NEVER_US after the last */
};

void arrivals_start(struct arrivals *arrivals, const struct workload *workload, uint64_t seed);
void arrivals_advance(struct arrivals *arrivals);

/* Sets the request's job, sizes, model and stream flag. They depend on the seed and the job alone.
 */
void workload_request(const struct workload *workload, uint64_t seed, int64_t job,
                      struct request *request);

/* The share of process `index`; 0 for no limit. */
int64_t workload_workers_of(const struct workload *workload, int64_t index);

#endif
