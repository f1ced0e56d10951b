/* Text made printable: fitted to terminal columns, or escaped for a format. */
#pragma once

#include "common/json.h"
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

/* Each character of `specials` becomes the string at its place in `escapes`. */
void add_escaped(struct text *out, const char *string, const char *specials,
                 const char *const *escapes);

/* For XML or HTML, in an element or between double quotes. */
void add_markup_text(struct text *out, const char *string);

/* Adds each line of `code` through `add`, after `indent` spaces, with tabs as two spaces. */
void add_code_lines(struct text *out, const char *code, size_t indent,
                    void (*add)(struct text *out, const char *line));

/* A cell, quoted where needed, and behind an apostrophe if a spreadsheet would take it for a
 * formula. */
void csv_add_text(struct text *out, const char *string);
void csv_add_number(struct text *out, double number); /* Nothing for NaN. */
void csv_add_value(struct text *out, const cJSON *value);
