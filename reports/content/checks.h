/* The result of `check` in words. */
#ifndef REPORTS_CONTENT_CHECKS_H
#define REPORTS_CONTENT_CHECKS_H

#include "common/json.h"

/* "fail", or "fail (allowed)" */
void describe_verdict(const cJSON *check, struct text *out);

/* "0.00 s: rate_limit (wait 2.00 s), 2.41 s: ok" */
void describe_attempts(const cJSON *check, struct text *out);

/* A failure or a warning, which is shown in full. */
bool is_finding(const cJSON *check);

#endif
