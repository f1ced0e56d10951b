/* Makes requests of a log's rows, whatever their framing. */
#pragma once

#include "sim/logs/columns.h"
#include "sim/logs/log.h"
#include "sim/logs/values.h"

#define TRACE_MOST_ROWS 20000000
#define TRACE_MOST_TITLE_LINES 100

/* Requests that one row sums. They have its time until they are spread. */
struct trace_bucket {
    size_t first;
    size_t count;
    int64_t span_us; /* or UNSET */
};

struct trace_rows {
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
    size_t cut_line;

    struct trace_bucket *buckets;
    size_t bucket_count;
    size_t bucket_capacity;
    int64_t bucket_us; /* the longest, once they are spread */

    int64_t *month_first_us; /* the other reading of the first `open_count` requests */
    size_t open_count;
    size_t open_capacity;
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

/* Under the order of day and month that holds. */
const struct trace_extremes *trace_rows_extremes(const struct trace_rows *rows);

/* Says that there are too many, and returns false. */
bool trace_rows_refuse_count(struct error *error);

/* How a file is cut into rows. Each reader goes from the current line to the end of the file. */
bool trace_read_csv(struct trace_lines *lines, struct trace_rows *rows, struct error *error);
bool trace_read_json(struct trace_lines *lines, struct trace_rows *rows, struct error *error);
bool trace_read_access(struct trace_lines *lines, struct trace_rows *rows, struct error *error);

bool trace_is_access_line(const char *line);

/* Sets `cause`, and any of `refused_by`, `limit` and `hint_us` that only the words give. Absent
 * cells are "". False for a status that means nothing known, which counts as served. */
bool log_read_outcome(const struct trace_format *format, const char *const cells[TRACE_ROLE_COUNT],
                      struct log_request *request);
