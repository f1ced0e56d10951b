/* Makes requests of a log's rows, whatever their framing. */
#pragma once

#include "sim/logs/columns.h"
#include "sim/logs/log.h"
#include "sim/logs/values.h"

#define TRACE_MOST_ROWS 20000000
#define TRACE_TOO_MANY "more than the limit of %d rows or requests; keep a shorter period"
#define TRACE_MOST_TITLE_LINES 100

/* Requests that one row sums. They have its time until they are spread. */
struct trace_bucket {
    size_t first;
    size_t count;
    int64_t span_us; /* or UNSET */
};

struct trace_rows {
    struct trace_lines lines;
    struct log *log; /* in the file's order, with the day first while that is open */
    size_t capacity;
    const char *framing;
    struct trace_columns columns;
    struct trace_times times;
    struct trace_times ends;
    struct trace_counts counts;
    struct numbering ids, models, keys;

    size_t taken;
    size_t skipped; /* as no requests */
    size_t unknown_statuses;
    size_t unread_cells; /* that a job can do without */
    bool duration_lacks_unit;

    struct trace_bucket *buckets;
    size_t bucket_count;
    size_t bucket_capacity;
    int64_t bucket_us; /* the longest, once they are spread */

    int64_t *month_first_shifts_us; /* from each request's time to its other reading */
    size_t shift_capacity;
    struct trace_extremes {
        int64_t earliest_us, latest_us;
        size_t earliest_line, latest_line;
        int64_t step_us; /* the longest that divides every gap; 0 while all times are the same */
    } extremes[TRACE_ORDER_COUNT];
};

/* Comes before the first choice of columns. */
bool trace_rows_set_format(struct trace_rows *rows, const struct trace_format *format,
                           struct error *error);

/* `values` go with the names last chosen from. The caller adds the line to messages. */
bool trace_rows_add(struct trace_rows *rows, const struct trace_cells *values, size_t line,
                    struct error *error);

/* Sets the format and the columns, for a file whose rows all have these. */
bool trace_rows_set_header(struct trace_rows *rows, const struct trace_cells *names,
                           struct error *error);

/* Cuts the file into rows, from the current line to its end. The first finds the framing. */
bool trace_read_rows(struct trace_rows *rows, struct error *error);
bool trace_read_csv(struct trace_rows *rows, struct error *error);
bool trace_read_json(struct trace_rows *rows, struct error *error);

/* Sets `cause`, and any of `refused_by`, `limit` and `hint_us` that only the words give. Absent
 * cells are "". False for a status that means nothing known, which counts as served. */
bool log_read_outcome(const struct trace_format *format, const char *const cells[TRACE_ROLE_COUNT],
                      struct log_request *request);
