/* The result of `check`: what it says, and the forms that it takes. */
#ifndef REPORTS_CHECKS_H
#define REPORTS_CHECKS_H

#include "common/json.h"

bool is_check_result(const cJSON *result);

/* "21 pass, 2 warn, 3 fail" */
void describe_check_totals(const cJSON *result, struct text *out);

/* "fail", or "fail (allowed)" */
void describe_verdict(const cJSON *check, struct text *out);

/* "0.00 s: rate_limit (wait 2.00 s), 2.41 s: ok" */
void describe_attempts(const cJSON *check, struct text *out);

/* A failure or a warning, which is shown in full. */
bool is_finding(const cJSON *check);

void checks_terminal(const cJSON *result, bool colour, struct text *out);

#endif
