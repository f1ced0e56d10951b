/* How a logged request ended, from its status and its error's words, which are not kept. */
#pragma once

#include "sim/logs/formats.h"
#include "sim/logs/log.h"

/* Sets `cause`, and any of `refused_by`, `limit` and `hint_us` that only the words give. Absent
 * cells are "". False for a status that means nothing known, which counts as served. */
bool log_read_outcome(const struct trace_format *format, const char *const cells[TRACE_ROLE_COUNT],
                      struct log_request *request);
