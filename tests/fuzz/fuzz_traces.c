/* A trace file, with and without settings, and the same bytes as a log to report on. */
#include "mockserver/dialects/exchange.h"
#include "sim/logs/log.h"
#include "sim/programs/observed.h"
#include "tests/fuzz/input.h"

static void require_sound_rows(const struct trace *trace) {
    require(trace->count && trace->rows[0].due_us == 0, "a trace starts at 0");
    int64_t last_us = 0;
    for (const struct trace_row *row = trace->rows; row < trace->rows + trace->count; row++) {
        require(row->due_us >= last_us && row->due_us <= LONGEST_US, "times rise, within range");
        require(row->input_tokens >= -1 && row->input_tokens <= MOST_TOKENS &&
                    row->output_tokens >= -1 && row->output_tokens <= MOST_TOKENS,
                "counts are in range");
        last_us = row->due_us;
    }
}

static void require_sound_requests(const struct log *log) {
    size_t jobs = 0;
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        require(at->job >= 0 && (size_t)at->job <= jobs, "jobs are numbered by first attempt");
        require(at->model < log->models.count && at->key < log->key_count &&
                    at->cause < CAUSE_COUNT,
                "labels are in range");
        jobs += (size_t)at->job == jobs;
    }
    require(jobs == log->job_count, "every job has a request");
}

/* A few bytes of sums can stand for millions of requests, which are not worth reading thrice. */
static bool try_log(const struct trace_config *config) {
    struct log log;
    struct error error = {0};
    if (!log_read(config, &log, &error)) {
        require_one_line(&error);
        return true;
    }
    struct trace trace;
    require_sound_requests(&log);
    trace_of_log(&log, &trace);
    require_sound_rows(&trace);
    bool is_small = log.count < 10000;
    trace_free(&trace);
    log_free(&log);
    return is_small;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = input_file(data, size);
    const struct trace_config plain = {.path = path, .time_unit = -1, .date_order = -1};
    if (!try_log(&plain)) {
        return 0;
    }
    try_log(&(struct trace_config){.path = path,
                                   .time_column = size % 3 ? NULL : "when",
                                   .output_column = size % 5 ? NULL : "none",
                                   .failures = (int)(size / 8 % 2),
                                   .time_unit = (int)(size % (TRACE_UNIT_NS + 1)),
                                   .date_order = (int)(size / 4 % TRACE_ORDER_COUNT)});
    cJSON_Delete(log_result(&plain, &(struct error){0}));
    return 0;
}
