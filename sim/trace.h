/* Recorded traffic from CSV or JSON Lines: one job a row. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "common/fields.h"

#include <stdint.h>

/* A scenario's `workload.trace`: a path, or an object that also says how to read the file. */
struct trace_config {
    const char *path; /* NULL: no trace */
    const char *time_column;
    const char *input_column;
    const char *output_column;
    int time_unit;  /* -1 unless given */
    int date_order; /* -1 unless given */
};

struct trace_row {
    int64_t due_us;       /* from the earliest row */
    int32_t input_tokens; /* -1 where the file has no such column */
    int32_t output_tokens;
};

struct trace {
    struct trace_row *rows; /* by time; at least one */
    size_t count;
};

extern const struct shape trace_shape;

/* Messages start with the path and, where there is one, the line. */
bool trace_read(const struct trace_config *config, struct trace *trace, struct error *error);
void trace_free(struct trace *trace);

#endif
