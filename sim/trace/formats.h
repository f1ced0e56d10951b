/* The readers of each format. Each goes from the current line to the end of the file. */
#ifndef SIM_TRACE_FORMATS_H
#define SIM_TRACE_FORMATS_H

#include "sim/trace/lines.h"
#include "sim/trace/rows.h"

bool trace_read_csv(struct trace_lines *lines, struct trace_rows *rows, struct error *error);
bool trace_read_jsonl(struct trace_lines *lines, struct trace_rows *rows, struct error *error);

#endif
