/* Text made printable, and safe for a format. */
#pragma once

#include "common/json.h"
#include "reports/text/columns.h"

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
