#pragma once

#include "common/text.h"
#include "common/units.h"

/* The whole text as a plain decimal number: "12", "-0.5", "1e3". No hex, inf or nan. */
bool number_parse(const char *text, double *value);

/* "250ms", "1m30s", "1.5h", "2d", or bare seconds. Never negative; capped just past LONGEST_US. */
bool duration_parse(const char *text, int64_t *duration_us);

/* As OpenAI's headers write it, cut to whole milliseconds: "18ms", "4.096s", "6m0s". */
void duration_format(struct text *out, int64_t duration_us);
