/* The result of `check` in words. */
#pragma once

#include "reports/content/content.h"
#include "reports/result/check.h"

void add_check(struct document *document, const struct result *result);

/* "fail", or "fail (allowed)" */
void describe_verdict(const struct check_result *check, struct text *out);

/* "0.00 s: rate_limit (wait 2.00 s), 2.41 s: ok" */
void describe_attempts(const struct check_result *check, struct text *out);
