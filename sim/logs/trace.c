#include "sim/logs/trace.h"

#include "common/memory.h"
#include "sim/logs/log.h"

#include <stdlib.h>

#define AT(member) offsetof(struct trace_config, member)

static const char *const failure_names[] = {"lost", "retried", NULL};
const char *const trace_unit_names[] = {"s", "ms", "us", "ns", NULL};
static const char *const date_order_names[] = {"dmy", "mdy", NULL};

static const struct field trace_fields[] = {
    {"path", FIELD_TEXT, AT(path), .required = true,
     .help = "A log of requests: CSV, JSON or an access log, plain or gzipped.", .says = "{path}"},
    {"time_column", FIELD_TEXT, AT(time_column),
     .help = "The column of arrival times, if it has no usual name.",
     .says = ", time column {time_column}"},
    {"input_column", FIELD_TEXT, AT(input_column),
     .help = "The column of input tokens, or none for the workload's size.",
     .says = ", input column {input_column}"},
    {"output_column", FIELD_TEXT, AT(output_column),
     .help = "The column of output tokens, or none for the workload's size.",
     .says = ", output column {output_column}"},
    {"count_column", FIELD_TEXT, AT(count_column),
     .help = "The column of how many requests a row sums, or none.",
     .says = ", count column {count_column}"},
    {"duration_column", FIELD_TEXT, AT(duration_column),
     .help = "The column of durations, whose name ends in its unit, or none.",
     .says = ", duration column {duration_column}"},
    {"status_column", FIELD_TEXT, AT(status_column), .help = "The column of statuses, or none.",
     .says = ", status column {status_column}"},
    {"id_column", FIELD_TEXT, AT(id_column),
     .help = "The column that stays the same on a job's retries, or none.",
     .says = ", id column {id_column}"},
    {"attempt_column", FIELD_TEXT, AT(attempt_column),
     .help = "The column that numbers a job's attempts, or none.",
     .says = ", attempt column {attempt_column}"},
    {"failures", FIELD_CHOICE, AT(failures), .choices = failure_names,
     .help = "Whether failed rows were lost or retried later, where the log does not tell.",
     .says = ", failed rows taken as {failures}"},
    {"time_unit", FIELD_CHOICE, AT(time_unit), .choices = trace_unit_names,
     .help = "The unit of times that are plain numbers.", .says = ", times in {time_unit}"},
    {"date_order", FIELD_CHOICE, AT(date_order), .choices = date_order_names,
     .help = "Whether 01/02/2024 has the day or the month first.",
     .says = ", dates as {date_order}"},
    {0},
};
const struct shape trace_shape = {trace_fields, sizeof(struct trace_config), "path"};

/* Ties follow from the rows alone, so that the file's order never matters. The rank is a
 * one-to-one scramble of the sizes, or small requests would always reach a limit first. */
static uint64_t tie_rank(const struct trace_row *row) {
    const uint64_t odd_multiplier = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t rank = (uint64_t)(uint32_t)row->input_tokens << 32 | (uint32_t)row->output_tokens;
    rank *= odd_multiplier;
    return (rank ^ rank >> 32) * odd_multiplier;
}

static int compare_ties(const void *left, const void *right) {
    const struct trace_row *a = left;
    const struct trace_row *b = right;
    if (tie_rank(a) != tie_rank(b)) {
        return tie_rank(a) < tie_rank(b) ? -1 : 1;
    }
    return a->max_tokens != b->max_tokens ? a->max_tokens - b->max_tokens
                                          : a->cached_tokens - b->cached_tokens;
}

void trace_of_log(const struct log *log, struct trace *trace) {
    *trace = (struct trace){allocate(log->job_count, sizeof *trace->rows), 0,
                            cJSON_Duplicate(log->summary, true)};
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        struct trace_row *row = &trace->rows[at->job];
        if ((size_t)at->job == trace->count) {
            trace->count++;
            row->due_us = at->time_us;
        }
        row->input_tokens = at->input_tokens;
        row->output_tokens = at->output_tokens;
        row->max_tokens = (int32_t)larger(0, at->max_tokens);
        row->cached_tokens = (int32_t)larger(0, at->cached_tokens);
    }
    for (size_t first = 0, end = 1; end <= trace->count; end++) {
        if (end == trace->count || trace->rows[end].due_us > trace->rows[first].due_us) {
            qsort(trace->rows + first, end - first, sizeof *trace->rows, compare_ties);
            first = end;
        }
    }
}

bool trace_read(const struct trace_config *config, struct trace *trace, struct error *error) {
    *trace = (struct trace){0};
    struct log log;
    if (!log_read(config, &log, error)) {
        return false;
    }
    trace_of_log(&log, trace);
    log_free(&log);
    return true;
}

void trace_free(struct trace *trace) {
    free(trace->rows);
    cJSON_Delete(trace->summary);
    *trace = (struct trace){0};
}
