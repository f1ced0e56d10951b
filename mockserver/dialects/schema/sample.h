/* Makes a value that a JSON Schema accepts.
 *
 * It draws a candidate from what the keywords suggest, and keeps it only if the validator agrees.
 * Near the top, a value is full: every property is there, and arrays have items. Further down it is
 * the shallowest that will do, found by iterative deepening, and that is what ends a recursion. */
#pragma once

#include "common/json.h"

enum { MOST_SAMPLE_DEPTH = 32, MOST_SAMPLE_BYTES = 256 * 1024 };

/* Adds the value as JSON text. With no schema (NULL) it is an object. A `lean` value has only what
 * is required. A URL in it is under `url`, which is http://HOST:PORT. The same arguments give
 * the same text. */
bool schema_sample(const cJSON *schema, uint64_t seed, const char *url, bool lean, struct text *out,
                   struct error *error);
