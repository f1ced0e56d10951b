#include "sim/scenario/workload.h"

#include "common/memory.h"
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
     .help = "The size, or its median.", .says = "a median of {median} (p99 {p99})|{median}"},
    {"p99", FIELD_COUNT, offsetof(struct size_config, p99), .most = MOST_TOKENS,
     .help = "Makes the size log-normal."},
    {"min", FIELD_COUNT, offsetof(struct size_config, least), .most = MOST_TOKENS,
     .help = "With max, makes the size uniform.", .says = "{min} to {max}"},
    {"max", FIELD_COUNT, offsetof(struct size_config, most), .most = MOST_TOKENS,
     .help = "With min, makes the size uniform."},
    {0},
};
static const struct shape size_shape = {size_fields, sizeof(struct size_config), "median",
                                        check_size};

static bool check_segment(void *target, struct error *error) {
    struct load_segment *segment = target;
    segment->to_per_s = isnan(segment->to_per_s) ? segment->rate_per_s : segment->to_per_s;
    return (segment->length_us != UNSET && !isnan(segment->rate_per_s)) ||
           fail(error, "%s: missing", segment->length_us == UNSET ? "for" : "rate");
}

static const struct field segment_fields[] = {
    {"for", FIELD_DURATION, offsetof(struct load_segment, length_us), .least = 0.001, .most = 3e7,
     .help = "How long it lasts.",
     .says =
         "{is_ramp?}a ramp from {rate} to {to} a second over {for} s|{rate} a second for {for} s"},
    {"rate", FIELD_NUMBER, offsetof(struct load_segment, rate_per_s), .most = 1e7,
     .help = "Jobs a second, at its start."},
    {"to", FIELD_NUMBER, offsetof(struct load_segment, to_per_s), .most = 1e7,
     .help = "Jobs a second at its end, for a ramp."},
    {0},
};
static const struct shape segment_shape = {segment_fields, sizeof(struct load_segment), NULL,
                                           check_segment};

static bool check_prices(void *target, struct error *error) {
    const struct prices *prices = target;
    return (!isnan(prices->input) && !isnan(prices->output)) ||
           fail(error, "%s: missing", isnan(prices->input) ? "input" : "output");
}

static const struct field price_fields[] = {
    {"input", FIELD_NUMBER, offsetof(struct prices, input), .most = 1e9,
     .help = "For a million input tokens.",
     .says = " A million tokens cost {input} in and {output} out."},
    {"output", FIELD_NUMBER, offsetof(struct prices, output), .most = 1e9,
     .help = "For a million output tokens."},
    {"cached", FIELD_NUMBER, offsetof(struct prices, cached), .most = 1e9,
     .help = "For a million tokens read from the cache; the input's price by default.",
     .says = " A million cache reads cost {cached}."},
    {0},
};
const struct shape prices_shape = {price_fields, sizeof(struct prices), NULL, check_prices};

void workload_set_duration(struct workload *workload, int64_t duration_us) {
    struct load_segment *segment = reallocate(workload->load.items, 1, sizeof *segment);
    *segment = (struct load_segment){duration_us, workload->rate_per_s, workload->rate_per_s};
    workload->load = (struct list){segment, 1};
    workload->duration_us = duration_us;
}

static int64_t load_length_us(const struct workload *workload) {
    const struct load_segment *segments = workload->load.items;
    int64_t length_us = 0;
    for (size_t i = 0; i < workload->load.count; i++) {
        length_us += segments[i].length_us;
    }
    return length_us;
}

static bool count_jobs_of_load(struct workload *workload, struct error *error) {
    const char *key = workload->duration_us == UNSET ? "load" : "duration";
    double jobs = round(workload_load_jobs(workload) * workload->scale);
    if (jobs < 1 || jobs > MOST_JOBS || load_length_us(workload) > LONGEST_US / 2) {
        return fail(error, "%s: must come to between 1 and %lld jobs, within 5 years", key,
                    (long long)MOST_JOBS);
    }
    if (workload->jobs != UNSET && workload->jobs != (int64_t)jobs) {
        return fail(error, "jobs: the %s comes to %.0f; leave jobs out", key, jobs);
    }
    workload->jobs = (int64_t)jobs;
    return true;
}

static bool check_workload(void *target, struct error *error) {
    struct workload *workload = target;
    bool has_rate = !isnan(workload->rate_per_s);
    if (has_rate + (workload->trace_config.path != NULL) + (workload->load.count > 0) > 1) {
        return fail(error, "%s: give only one of rate, load and trace", has_rate ? "rate" : "load");
    }
    if (workload->scale != 1 && workload_is_batch(workload)) {
        return fail(error, "scale: needs a rate, a load or a trace");
    }
    if (workload->duration_us != UNSET) {
        if (!has_rate) {
            return fail(error, "duration: needs a rate");
        }
        workload_set_duration(workload, workload->duration_us);
    }
    if (workload->load.count && !count_jobs_of_load(workload, error)) {
        return false;
    }
    if (workload->jobs == UNSET && !workload->trace_config.path) {
        workload->jobs = DEFAULT_JOBS;
        workload->lasts = has_rate;
    }
    if ((double)workload->jobs / (workload->rate_per_s * workload->scale) >
        seconds_of(LONGEST_US) / 2) {
        return fail(error, "rate: at this rate the jobs would take over 5 years to arrive");
    }
    return workload->workers == UNSET || workload->workers >= workload->processes ||
           fail(error, "workers: %lld in total leave some of the %lld processes without one",
                (long long)workload->workers, (long long)workload->processes);
}

#define AT(member) offsetof(struct workload, member)

static const struct field workload_fields[] = {
    {"jobs", FIELD_COUNT, AT(jobs), .least = 1, .most = MOST_JOBS,
     .help = "Logical calls: 1000 in a batch, or every job of a trace.",
     .says = "[{jobs} job{jobs:s}|jobs][{rate!}{trace!}{load!} due at once]"},
    {"rate", FIELD_NUMBER, AT(rate_per_s), .least = 1e-6, .most = 1e7,
     .help = "Poisson arrivals a second. Without it or a trace, all jobs are due at once.",
     .says = " arriving at random, {rate} a second on average"},
    {"duration", FIELD_DURATION, AT(duration_us), .least = 0.001,
     .help = "How long arrivals at the rate go on, in place of jobs. With neither, they last.",
     .says = " for {duration} s"},
    {"trace", FIELD_OBJECT, AT(trace_config), .shape = &trace_shape,
     .help = "A log of requests, whose jobs are run again.",
     .says = " with times[{trace.input_column=none}{trace.output_column=none}| and sizes] from the "
             "trace {*}"},
    {"load", FIELD_LIST, AT(load), "[]", .shape = &segment_shape,
     .help = "A rate that changes: steps, ramps and spikes, one after another.",
     .says = " arriving at random in {segments} segments over {load_s:seconds}, at {least_rate} to "
             "{most_rate} a second| arriving at random: {*}"},
    {"scale", FIELD_NUMBER, AT(scale), "1", .least = 0.001, .most = 1000,
     .help = "Multiplies the traffic of a trace, a load or a rate.",
     .says = "{scale~1}, scaled to {scale} times the traffic"},
    {"workers", FIELD_COUNT, AT(workers), .least = 1, .most = MOST_JOBS,
     .help = "Jobs in progress at once, in total.",
     .says = ", on {workers} worker{workers:s}|, with no limit on workers"},
    {"processes", FIELD_COUNT, AT(processes), "1", .least = 1, .most = 100000,
     .help = "They share the key, but no limiter state.",
     .says = "[{processes?}{processes~1}, in {processes} processes that share only the key]."},
    {"calls", FIELD_COUNT, AT(calls), "1", .least = 1, .most = 1000,
     .help = "Makes each job a task of so many calls in a row.",
     .says =
         "{calls?}{calls~1} A job is a task of {calls} calls in a row, and figures are per task."},
    {"input_tokens", FIELD_OBJECT, AT(input_tokens), "500", .shape = &size_shape,
     .help = "A job's input.",
     .says = " [{trace?}A size that the trace does not give is|{calls?}{calls~1}A call has|A job "
             "has] {*} tokens in"},
    {"output_tokens", FIELD_OBJECT, AT(output_tokens), "200", .shape = &size_shape,
     .help = "A job's output.", .says = " and {*} out."},
    {"cached_share", FIELD_NUMBER, AT(cached_share), "0", .most = 1,
     .help = "The share of a job's input that is read from the provider's prompt cache.",
     .says = "{cached_share?} {cached_share:percent} of the input is read from the cache."},
    {"max_tokens", FIELD_COUNT, AT(max_tokens), .least = 1, .most = MOST_TOKENS,
     .help = "What a request asks for; by default the trace's, or the job's output.",
     .says = " Requests ask for up to {max_tokens} tokens."},
    {"stream", FIELD_FLAG, AT(stream), "false", .help = "Asks for streamed replies.",
     .says = "{stream?} Answers are streamed."},
    {"deadline", FIELD_DURATION, AT(deadline_us), .least = 1e-6,
     .help = "A job is lost when it has no answer this long after it was due.",
     .says = " Each job has a deadline of {deadline} s."},
    {"model", FIELD_TEXT, AT(model), "\"mock\"", .most = 200, .help = "The model asked for.",
     .says = "{model~mock} The model is {model}."},
    {"prices", FIELD_OBJECT, AT(prices), .shape = &prices_shape,
     .help = "Your prices, to cost the tokens.", .says = "{*}"},
    {0},
};

const struct shape workload_shape = {workload_fields, sizeof(struct workload), NULL,
                                     check_workload};

double workload_load_jobs(const struct workload *workload) {
    const struct load_segment *segments = workload->load.items;
    double jobs = 0;
    for (size_t i = 0; i < workload->load.count; i++) {
        jobs += load_segment_jobs(&segments[i]);
    }
    return jobs;
}

bool workload_is_batch(const struct workload *workload) {
    return isnan(workload->rate_per_s) && !workload->trace_config.path && !workload->load.count;
}

bool workload_check_batch(const struct workload *workload, struct error *error) {
    int64_t at_once =
        workload->workers == UNSET ? workload->jobs : smaller(workload->jobs, workload->workers);
    return !workload_is_batch(workload) || at_once <= MOST_JOBS_IN_PROGRESS ||
           fail(error,
                "%lld jobs would be in progress at once, over the limit of 5 million; set "
                "workload.workers to fewer",
                (long long)at_once);
}

bool workload_use_trace(struct workload *workload, const struct trace *trace, struct error *error) {
    int64_t jobs = scaled_job_count(trace, workload->scale);
    if (workload->jobs > jobs || (workload->jobs == UNSET && jobs > MOST_JOBS)) {
        return fail(error, "%s: comes to %lld jobs, %s", workload->trace_config.path,
                    (long long)jobs,
                    workload->jobs > jobs ? "fewer than workload.jobs asks for"
                                          : "over the limit of 100 million");
    }
    workload->trace = trace;
    workload->jobs = workload->jobs == UNSET ? jobs : workload->jobs;
    return true;
}

/* Exact at a scale of 1, and otherwise an estimate. */
static size_t last_row(const struct workload *workload) {
    return (size_t)smaller((int64_t)((double)(workload->jobs - 1) / workload->scale),
                           (int64_t)workload->trace->count - 1);
}

double workload_span_s(const struct workload *workload) {
    return workload->trace ? seconds_of(workload->trace->rows[last_row(workload)].due_us)
           : workload->load.count
               ? seconds_of(load_length_us(workload))
               : fmax(0, (double)workload->jobs / (workload->rate_per_s * workload->scale));
}

static bool is_constant(const struct size_config *size) {
    return size->median != UNSET && size->p99 <= size->median;
}

static int64_t draw_size(const struct size_config *size, uint64_t seed, uint64_t label) {
    if (is_constant(size)) {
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

static void set_sizes(const struct workload *workload, const struct trace_row *row, int64_t input,
                      int64_t output, struct request *request) {
    request->stream = workload->stream;
    request->cached_tokens = (int64_t)((double)input * workload->cached_share + 0.5);
    request->input_tokens = input - request->cached_tokens;
    request->cached_tokens =
        smaller(request->cached_tokens + (row ? row->cached_tokens : 0), MOST_TOKENS);
    request->max_tokens = workload->max_tokens != UNSET ? workload->max_tokens
                          : row && row->max_tokens      ? row->max_tokens
                                                        : output;
    request->output_tokens = smaller(output, request->max_tokens);
}

void workload_request(const struct workload *workload, uint64_t seed, int64_t job, size_t row_index,
                      struct request *request) {
    const struct trace_row *row = workload->trace ? &workload->trace->rows[row_index] : NULL;
    request->job = (uint64_t)job;
    set_sizes(workload, row,
              row && row->input_tokens >= 0
                  ? row->input_tokens
                  : draw_size(&workload->input_tokens, seed, 2 * request->job),
              row && row->output_tokens >= 0
                  ? row->output_tokens
                  : draw_size(&workload->output_tokens, seed, 2 * request->job + 1),
              request);
}

/* Sizes at even steps of a normal deviate, each weighted by its density. That is the trapezoid
 * rule, which here gives a mean within about a thousandth. */
enum { STEPS_A_DEVIATION = 4, GRID_POINTS = 2 * 6 * STEPS_A_DEVIATION + 1 };

struct size_grid {
    int count;
    int64_t tokens[GRID_POINTS];
    double weights[GRID_POINTS];
};

static struct size_grid grid_of(const struct size_config *size) {
    struct size_grid grid = {is_constant(size) ? 1 : GRID_POINTS, {size->median}, {1}};
    for (int i = 0; !is_constant(size) && i < GRID_POINTS; i++) {
        double normal = (i - (GRID_POINTS - 1) / 2.0) / STEPS_A_DEVIATION;
        double median = (double)size->median;
        double tokens =
            size->median == UNSET
                ? (double)size->least +
                      (double)(size->most - size->least) * erfc(-normal / M_SQRT2) / 2
                : fmax(1, median * pow((double)size->p99 / median, normal / NORMAL_P99));
        grid.tokens[i] = llround(fmin(tokens, (double)MOST_TOKENS));
        grid.weights[i] = exp(-normal * normal / 2) / (STEPS_A_DEVIATION * sqrt(2 * M_PI));
    }
    return grid;
}

void workload_sample(const struct workload *workload,
                     void (*visit)(void *context, struct request *request, double weight),
                     void *context) {
    struct request request = {0};
    if (workload->trace) {
        size_t rows = last_row(workload) + 1;
        for (size_t row = 0; row < rows; row++) {
            workload_request(workload, 0, (int64_t)row, row, &request);
            visit(context, &request, 1 / (double)rows);
        }
        return;
    }
    struct size_grid in = grid_of(&workload->input_tokens);
    struct size_grid out = grid_of(&workload->output_tokens);
    for (int i = 0; i < in.count * out.count; i++) {
        set_sizes(workload, NULL, in.tokens[i / out.count], out.tokens[i % out.count], &request);
        visit(context, &request, in.weights[i / out.count] * out.weights[i % out.count]);
    }
}

int64_t workload_workers_of(const struct workload *workload, int64_t index) {
    if (workload->workers == UNSET) {
        return 0;
    }
    return workload->workers / workload->processes +
           (index < workload->workers % workload->processes);
}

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
