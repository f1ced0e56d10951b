/* Text measured in terminal columns. */
#pragma once

#include "common/strings.h"
#include "common/text.h"

/* Adds `string` with '?' for whatever a terminal, XML or gnuplot could take for other than text. */
void add_printable(struct text *out, const char *string);

size_t columns_of(const char *string);
size_t widest_columns(const struct strings *strings);

/* Whether a reader could miss part of it: odd spaces, or characters without width. */
bool has_unseen_parts(const char *string);

/* Adds `string`, printable, with "…" for its middle if it is wider than `columns`. */
void add_shortened(struct text *out, const char *string, size_t columns);

/* Adds `string`, printable, as whole lines that end at `columns`. The caller has already filled
 * `indent` columns of the first line. */
void add_wrapped(struct text *out, const char *string, size_t indent, size_t columns);
