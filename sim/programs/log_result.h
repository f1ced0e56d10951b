/* A journal of `serve`, or any other log, as a result with one row. */
#pragma once

#include "common/json.h"
#include "sim/logs/trace.h"

cJSON *log_result(const struct trace_config *config, struct error *error);
