/* What was read from a log, and what had to be assumed, from a result's `trace`. */
#pragma once

#include "reports/content/content.h"

/* Adds nothing for NULL. */
void describe_trace(const cJSON *trace, struct lines *out);

/* The answer under the other bound, where a log cannot tell retries from new jobs. */
void add_if_retried(struct document *document, const struct result *result,
                    const struct roster *roster);
