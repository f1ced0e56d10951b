#include "sim/workload.h"

#include "common/random.h"

static bool check_size(void *target, struct error *error) {
    const struct size_config *size = target;
    bool uniform = size->least != UNSET || size->most != UNSET;
    if (uniform == (size->median != UNSET) || (uniform && size->p99 != UNSET)) {
        return fail(error, "median: give a number, or median and p99, or min and max");
    }
    if (uniform) {
        return (size->least != UNSET && size->least <= size->most) ||
               fail(error, "max: give min and max, with max at least min");
    }
    return size->p99 == UNSET || size->p99 == size->median ||
           (size->p99 > size->median && size->median > 0) ||
           fail(error, "p99: must be at least the median, which must be above 0");
}

static const struct field size_fields[] = {
    {"median", FIELD_COUNT, offsetof(struct size_config, median), .most = MOST_TOKENS,
     .help = "The size, or its median."},
    {"p99", FIELD_COUNT, offsetof(struct size_config, p99), .most = MOST_TOKENS,
     .help = "Makes the size log-normal."},
    {"min", FIELD_COUNT, offsetof(struct size_config, least), .most = MOST_TOKENS,
     .help = "With max, makes the size uniform."},
    {"max", FIELD_COUNT, offsetof(struct size_config, most), .most = MOST_TOKENS,
     .help = "With min, makes the size uniform."},
    {0},
};
static const struct shape size_shape = {size_fields, sizeof(struct size_config), "median",
                                        check_size};

static bool check_workload(void *target, struct error *error) {
    struct workload *workload = target;
    bool has_rate = !isnan(workload->rate_per_s);
    if (workload->jobs == UNSET && !workload->trace_config.path) {
        workload->jobs = 1000;
    }
    if (has_rate && workload->trace_config.path) {
        return fail(error, "rate: a trace has its own times; give rate or trace, not both");
    }
    if (has_rate && (double)workload->jobs / workload->rate_per_s > seconds_of(LONGEST_US) / 2) {
        return fail(error, "rate: at this rate the jobs would take over 5 years to arrive");
    }
    return workload->workers == UNSET || workload->workers >= workload->processes ||
           fail(error, "workers: %lld in total leave some of the %lld processes without one",
                (long long)workload->workers, (long long)workload->processes);
}

#define AT(member) offsetof(struct workload, member)

static const struct field workload_fields[] = {
    {"jobs", FIELD_COUNT, AT(jobs), .least = 1, .most = MOST_JOBS,
     .help = "Logical calls: 1000, or every row of a trace."},
    {"rate", FIELD_NUMBER, AT(rate_per_s), .least = 1e-6, .most = 1e7,
     .help = "Poisson arrivals a second. Without it or a trace, all jobs are due at once."},
    {"trace", FIELD_OBJECT, AT(trace_config), .shape = &trace_shape,
     .help = "A CSV or JSON Lines file of times and token counts."},
    {"workers", FIELD_COUNT, AT(workers), .least = 1, .most = MOST_JOBS,
     .help = "Jobs in progress at once, in total."},
    {"processes", FIELD_COUNT, AT(processes), "1", .least = 1, .most = 100000,
     .help = "They share the key, but no limiter state."},
    {"input_tokens", FIELD_OBJECT, AT(input_tokens), "500", .shape = &size_shape,
     .help = "A job's input."},
    {"output_tokens", FIELD_OBJECT, AT(output_tokens), "200", .shape = &size_shape,
     .help = "A job's output."},
    {"max_tokens", FIELD_COUNT, AT(max_tokens), .least = 1, .most = MOST_TOKENS,
     .help = "What a request asks for; the job's output by default."},
    {"stream", FIELD_FLAG, AT(stream), "false", .help = "Asks for streamed replies."},
    {"deadline", FIELD_DURATION, AT(deadline_us), .least = 1e-6,
     .help = "A job is lost when it has no answer this long after it was due."},
    {"model", FIELD_TEXT, AT(model), "\"mock\"", .most = 200, .help = "The model asked for."},
    {0},
};

const struct shape workload_shape = {workload_fields, sizeof(struct workload), NULL,
                                     check_workload};

static void plan_next(struct arrivals *arrivals) {
    const struct workload *workload = arrivals->workload;
    if (arrivals->next_job == workload->jobs) {
        arrivals->next_us = NEVER_US;
    } else if (workload->trace) {
        arrivals->next_us = workload->trace->rows[arrivals->next_job].due_us;
    } else if (!isnan(workload->rate_per_s)) {
        arrivals->exact_s += random_exponential(&arrivals->random) / workload->rate_per_s;
        arrivals->next_us = (int64_t)(arrivals->exact_s * 1e6);
    }
}

void arrivals_start(struct arrivals *arrivals, const struct workload *workload, uint64_t seed) {
    *arrivals =
        (struct arrivals){.workload = workload, .random = random_derive(seed, STREAM_ARRIVALS)};
    plan_next(arrivals);
}

void arrivals_advance(struct arrivals *arrivals) {
    arrivals->next_job++;
    plan_next(arrivals);
}

static int64_t draw_size(const struct size_config *size, uint64_t seed, uint64_t label) {
    if (size->median != UNSET && size->p99 <= size->median) {
        return size->median;
    }
    uint64_t random = random_derive(random_derive(seed, STREAM_SIZES), label);
    if (size->median == UNSET) {
        double choices = (double)(size->most - size->least + 1);
        return size->least + (int64_t)(retrylab_uniform(&random) * choices);
    }
    double drawn = random_log_normal(&random, (double)size->median, (double)size->p99);
    return llround(fmax(1, fmin(drawn, (double)MOST_TOKENS)));
}

void workload_request(const struct workload *workload, uint64_t seed, int64_t job,
                      struct request *request) {
    const struct trace_row *row = workload->trace ? &workload->trace->rows[job] : NULL;
    request->job = (uint64_t)job;
    request->stream = workload->stream;
    request->model = workload->model;
    request->input_tokens = row && row->input_tokens >= 0
                                ? row->input_tokens
                                : draw_size(&workload->input_tokens, seed, 2 * request->job);
    int64_t output = row && row->output_tokens >= 0
                         ? row->output_tokens
                         : draw_size(&workload->output_tokens, seed, 2 * request->job + 1);
    request->max_tokens = workload->max_tokens == UNSET ? output : workload->max_tokens;
    request->output_tokens = smaller(output, request->max_tokens);
}

int64_t workload_workers_of(const struct workload *workload, int64_t index) {
    if (workload->workers == UNSET) {
        return 0;
    }
    return workload->workers / workload->processes +
           (index < workload->workers % workload->processes);
}
