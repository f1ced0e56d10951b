/* How a file is cut into rows: the choice of a reader, what they share, and the simplest one. */
#include "common/memory.h"
#include "sim/logs/rows.h"

#include <ctype.h>
#include <string.h>

bool trace_rows_set_format(struct trace_rows *rows, const struct trace_format *format,
                           struct error *error) {
    rows->columns.format = format;
    rows->times.mooncake = format->counts_whole_ms;
    rows->times.needs_zero = format->starts_at_zero;
    rows->ends = rows->times;
    return !format->refusal || rows->columns.config->count_column ||
           fail(error, "%s", format->refusal);
}

bool trace_rows_set_header(struct trace_rows *rows, const struct trace_cells *names,
                           struct error *error) {
    return trace_rows_set_format(rows, trace_format_of(names), error) &&
           trace_columns_choose(&rows->columns, names, error) &&
           trace_columns_check(&rows->columns, names, error);
}

/* The common and combined logs of nginx and Apache:
 *   ADDRESS - USER [TIME] "METHOD PATH VERSION" STATUS BYTES "REFERRER" "AGENT" [rt=SECONDS] */
static bool split(const char *line, struct trace_cells *cells) {
    const char *time = strstr(line, " [");
    const char *time_end = time ? strstr(time, "] \"") : NULL;
    const char *method = time_end ? time_end + 3 : NULL;
    const char *status = method ? strstr(method, "\" ") : NULL;
    if (!status || !isdigit((unsigned char)time[2]) || strspn(status + 2, "0123456789") != 3) {
        return false;
    }
    const char *path = method + strcspn(method, " \"");
    const char *seconds = strstr(status, " rt=");
    seconds = seconds ? seconds + strlen(" rt=") : "";
    trace_cells_clear(cells);
    trace_cells_add(cells, time + 2, (size_t)(time_end - time - 2));
    trace_cells_add(cells, method, (size_t)(path - method));
    /* A line of noise, such as a TLS greeting on a plain port, has no path. */
    trace_cells_add(cells, *path == ' ' ? path : "/", *path == ' ' ? strcspn(path, "?\"") : 1);
    trace_cells_add(cells, status + 2, 3);
    trace_cells_add(cells, seconds, strcspn(seconds, " "));
    return true;
}

static bool read_access(struct trace_rows *rows, struct trace_cells *cells, struct error *error) {
    static const char *const names[] = {"time_local", "method", "path", "status", "request_time"};
    struct trace_lines *lines = &rows->lines;
    trace_cells_clear(cells);
    for (size_t i = 0; i < COUNT_OF(names) - !strstr(trace_lines_content(lines), " rt="); i++) {
        trace_cells_add(cells, names[i], strlen(names[i]));
    }
    rows->framing = "text";
    rows->times.dot_is_decimal = true;
    bool fine = trace_rows_set_header(rows, cells, error);
    while (fine && !lines->ended) {
        const char *line = trace_lines_content(lines);
        fine = !*line ||
               (split(line, cells) ? trace_rows_add(rows, cells, lines->number, error)
                                   : fail(error, "not a line of an access log; mend or remove it"));
        fine = fine ? trace_lines_next(lines, error) : fail_at(error, "line %zu", lines->number);
    }
    return fine;
}

bool trace_read_rows(struct trace_rows *rows, struct error *error) {
    struct trace_lines *lines = &rows->lines;
    while (!lines->ended && !*trace_lines_content(lines)) {
        if (!trace_lines_next(lines, error)) {
            return false;
        }
    }
    if (lines->ended) {
        return true;
    }
    const char *content = trace_lines_content(lines);
    /* Counting lines is far quicker than reading rows up to the limit. */
    if (!trace_starts_array(content) &&
        trace_lines_exceed(lines, TRACE_MOST_TITLE_LINES + 1 + TRACE_MOST_ROWS)) {
        return fail(error, TRACE_TOO_MANY, TRACE_MOST_ROWS);
    }
    struct trace_cells cells = {0};
    bool fine = *content == '{' || trace_starts_array(content) ? trace_read_json(rows, error)
                : split(content, &cells)                       ? read_access(rows, &cells, error)
                                                               : trace_read_csv(rows, error);
    trace_cells_free(&cells);
    return fine;
}
