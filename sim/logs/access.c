/* The common and combined logs of nginx and Apache:
 *   ADDRESS - USER [TIME] "METHOD PATH VERSION" STATUS BYTES "REFERRER" "AGENT" [rt=SECONDS] */
#include "common/memory.h"
#include "sim/logs/rows.h"

#include <ctype.h>
#include <string.h>

static const char *const names[] = {"time_local", "method", "path", "status", "request_time"};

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

bool trace_is_access_line(const char *line) {
    struct trace_cells cells = {0};
    bool is = split(line, &cells);
    trace_cells_free(&cells);
    return is;
}

bool trace_read_access(struct trace_lines *lines, struct trace_rows *rows, struct error *error) {
    struct trace_cells cells = {0};
    for (size_t i = 0; i < COUNT_OF(names) - !strstr(trace_lines_content(lines), " rt="); i++) {
        trace_cells_add(&cells, names[i], strlen(names[i]));
    }
    rows->framing = "text";
    rows->times.dot_is_decimal = true;
    bool fine = trace_rows_set_format(rows, trace_format_of(&cells), error) &&
                trace_columns_choose(&rows->columns, &cells, error) &&
                trace_columns_check(&rows->columns, &cells, error);
    while (fine && !lines->ended) {
        const char *line = trace_lines_content(lines);
        fine = !*line || (split(line, &cells)
                              ? trace_rows_add(rows, &cells, lines->number, error)
                              : fail(error, "not a line of an access log; mend or remove it"));
        fine = fine ? trace_lines_next(lines, error) : fail_at(error, "line %zu", lines->number);
    }
    trace_cells_free(&cells);
    return fine;
}
