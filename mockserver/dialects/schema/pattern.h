/* A schema's `pattern`: ECMAScript's regular expressions, without back-references or look-behind.
 * One tree serves both to make a string and to test one, which no regex library offers. */
#pragma once

#include "common/text.h"

struct pattern;

/* NULL for one that cannot be read. Each of these takes its work off `*steps`, and gives up at 0.
 */
struct pattern *pattern_read(const char *source, int64_t *steps);
void pattern_free(struct pattern *pattern);

bool pattern_matches(const struct pattern *pattern, const char *string, int64_t *steps);

/* Adds a string that aims at `length` characters. It ignores look-aheads, so test it. */
void pattern_sample(const struct pattern *pattern, int64_t length, uint64_t *random, int64_t *steps,
                    struct text *out);
