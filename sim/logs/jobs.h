/* The jobs behind a log's requests. */
#pragma once

#include "sim/logs/rows.h"

/* Sets each request's `job`, `job_count` and `knows_retries`. The requests must be in order.
 * Returns what told the retries apart: "id", "attempt", "none" if nothing needed to, or else
 * what was assumed of failed rows, "lost" or "retried". */
const char *log_fold_retries(const struct trace_rows *rows);

/* Gives a request without a size that of its retry, or else of a like request. */
void log_fill_sizes(struct log *log);
