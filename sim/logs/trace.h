/* The jobs behind a log, to be run again, and the settings that say how to read it. */
#pragma once

#include "common/fields.h"

/* How messages spell a setting that cures them. */
#define TRACE_OPTION "--set workload.trace."

enum trace_unit { TRACE_UNIT_S, TRACE_UNIT_MS, TRACE_UNIT_US, TRACE_UNIT_NS };
enum trace_date_order { TRACE_DAY_FIRST, TRACE_MONTH_FIRST, TRACE_ORDER_COUNT };

/* What a failed row is where the log does not say whether it was retried. */
enum trace_failures { TRACE_FAILURES_LOST, TRACE_FAILURES_RETRIED };

/* A scenario's `workload.trace`: a path, or an object that also says how to read the file. */
struct trace_config {
    const char *path; /* NULL: no trace */
    const char *time_column;
    const char *input_column;
    const char *output_column;
    const char *count_column;
    const char *duration_column;
    const char *status_column;
    const char *id_column;
    const char *attempt_column;
    int failures;   /* enum trace_failures; -1 unless given, which reads as lost */
    int time_unit;  /* enum trace_unit; -1 unless given */
    int date_order; /* enum trace_date_order; -1 unless given */
};

struct trace_row {
    int64_t due_us;       /* its first attempt, from the earliest */
    int32_t input_tokens; /* -1 where the file has no such column */
    int32_t output_tokens;
    int32_t max_tokens; /* 0 where the log has none */
    int32_t cached_tokens;
};

struct trace {
    struct trace_row *rows; /* by time; at least one */
    size_t count;
    cJSON *summary; /* what was read: a result's `trace` */
};

extern const struct shape trace_shape;
extern const char *const trace_unit_names[];

struct log;
void trace_of_log(const struct log *log, struct trace *trace);

/* Messages start with the path and, where there is one, the line. */
bool trace_read(const struct trace_config *config, struct trace *trace, struct error *error);
void trace_free(struct trace *trace);
