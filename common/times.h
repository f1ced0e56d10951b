/* Durations and dates as text. Instants are microseconds since 1970, UTC. */
#pragma once

#include "common/text.h"
#include "common/units.h"

/* The whole text as a plain decimal number: "12", "-0.5", "1e3". No hex, inf or nan. */
bool number_parse(const char *text, double *value);

/* "250ms", "1m30s", "1.5h", "2d", or bare seconds. Never negative; capped just past LONGEST_US. */
bool duration_parse(const char *text, int64_t *duration_us);

/* As OpenAI's headers write it, cut to whole milliseconds: "18ms", "4.096s", "6m0s". */
void duration_format(struct text *out, int64_t duration_us);

/* "Sun, 06 Nov 1994 08:49:37 GMT" */
void http_date_format(struct text *out, int64_t unix_us);

/* The three forms of RFC 9110. `now_unix_us` settles a two-digit year. */
bool http_date_parse(const char *text, int64_t now_unix_us, int64_t *unix_us);

/* "1994-11-06T08:49:37Z" */
void iso_time_format(struct text *out, int64_t unix_us);

/* "1994-11-06 08:49:37.25+01:00". T or a space; seconds, fraction and zone are optional, and
 * without a zone the time is read as UTC. */
bool iso_time_parse(const char *text, int64_t *unix_us, bool *has_zone);
