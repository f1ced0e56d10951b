/* Finds a CSV trace's header below any title, and its delimiter. */
#pragma once

#include "sim/logs/lines.h"
#include "sim/logs/trace.h"

#define TRACE_MOST_TITLE_LINES 100

/* Leaves `lines` at the header. A lone column gets a tab, which spares its decimal commas. */
bool trace_header_find(struct trace_lines *lines, const struct trace_config *config,
                       char *delimiter, struct error *error);
