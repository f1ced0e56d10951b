/* What was read from a log, as a result's `trace`. docs/results.md lists its keys. */
#pragma once

#include "sim/logs/rows.h"

cJSON *log_summary(const struct trace_rows *rows, const char *retries);
