/* The `workload` part of a scenario: when jobs are due, and how large they are. */
#pragma once

#include "mockserver/dialects/exchange.h"
#include "sim/logs/trace.h"

#define MOST_JOBS INT64_C(100000000)
#define MOST_JOBS_IN_PROGRESS 5000000
#define DEFAULT_JOBS 1000

/* Constant, log-normal (median and p99) or uniform (least and most). */
struct size_config {
    int64_t median;
    int64_t p99;
    int64_t least;
    int64_t most;
};

/* A steady rate, or a ramp. */
struct load_segment {
    int64_t length_us;
    double rate_per_s;
    double to_per_s;
};

/* For a million tokens; NaN without prices. */
struct prices {
    double input;
    double output;
    double cached; /* NaN: as input */
};

struct workload {
    int64_t jobs;
    double rate_per_s; /* NaN: none */
    int64_t duration_us;
    struct trace_config trace_config;
    struct list load; /* of struct load_segment */
    double scale;
    int64_t calls; /* in a row, for each job */
    int64_t workers;
    int64_t processes;
    struct size_config input_tokens;
    struct size_config output_tokens;
    double cached_share;
    int64_t max_tokens;
    bool stream;
    int64_t deadline_us;
    const char *model;
    struct prices prices;

    const struct trace *trace; /* once loaded */
    bool lasts;                /* a rate that the user did not bound */

    /* From the start of the first spike or outage to the end of the last; both 0 without any. */
    int64_t trouble_from_us;
    int64_t trouble_until_us;
};

extern const struct shape workload_shape;
extern const struct shape prices_shape;

static inline double load_segment_jobs(const struct load_segment *segment) {
    return (segment->rate_per_s + segment->to_per_s) / 2 * seconds_of(segment->length_us);
}

/* The whole `load`'s jobs before scaling. */
double workload_load_jobs(const struct workload *workload);

/* Makes the rate's arrivals go on for so long, as a load of one segment. */
void workload_set_duration(struct workload *workload, int64_t duration_us);

/* From 0 until the last job is due. */
double workload_span_s(const struct workload *workload);

/* Shows `visit` requests that stand for all, by their weights: a trace's rows, or a grid of sizes.
 */
void workload_sample(const struct workload *workload,
                     void (*visit)(void *context, struct request *request, double weight),
                     void *context);

/* Every job is due at time 0. */
bool workload_is_batch(const struct workload *workload);

/* Refuses a batch that would start too many jobs at once, before they take gigabytes. */
bool workload_check_batch(const struct workload *workload, struct error *error);

/* Sets `trace`, and `jobs` if that was left to the trace. */
bool workload_use_trace(struct workload *workload, const struct trace *trace, struct error *error);

/* Sets the request's job, sizes and stream flag. They depend on the seed and the job alone, and on
 * the row if there is a trace. */
void workload_request(const struct workload *workload, uint64_t seed, int64_t job, size_t row_index,
                      struct request *request);

/* The share of process `index`; 0 for no limit. */
int64_t workload_workers_of(const struct workload *workload, int64_t index);

/* Yields a workload's due times, in order. */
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
