/* How a file is cut into rows. Each reader goes from the current line to the end of the file. */
#pragma once

#include "sim/logs/lines.h"
#include "sim/logs/rows.h"

bool trace_read_csv(struct trace_lines *lines, struct trace_rows *rows, struct error *error);
bool trace_read_json(struct trace_lines *lines, struct trace_rows *rows, struct error *error);
bool trace_read_access(struct trace_lines *lines, struct trace_rows *rows, struct error *error);

bool trace_is_access_line(const char *line);
