/* A schema's `pattern`: ECMAScript's regular expressions, without back-references or look-behind.
 * One tree serves both to make a string and to test one, which no regex library offers. */
#pragma once

#include "common/text.h"

/* Each of these takes its work off `*steps`, and gives up at 0. */

/* NULL if the string matches, or else why it does not. */
const char *pattern_mismatch(const char *source, const char *string, int64_t *steps);

/* Adds a string that aims at `length` characters, or nothing for a pattern that cannot be read. It
 * ignores look-aheads, so test it. */
void pattern_sample(const char *source, int64_t length, uint64_t *random, int64_t *steps,
                    struct text *out);

#define MADE_UP_PATH "/made-up/"
#define URL_PATTERN MADE_UP_PATH "[a-z]{4}" /* which follows the mock's address */

/* The pattern for a schema's `format`, or NULL. */
const char *pattern_of_format(const char *format);
