/* Text measured in terminal columns. */
#pragma once

#include "common/text.h"

/* Adds `string` with '?' for whatever a terminal, XML or gnuplot could take for other than text. */
void add_printable(struct text *out, const char *string);

size_t columns_of(const char *string);

/* Whether a reader could miss part of it: odd spaces, or characters without width. */
bool has_unseen_parts(const char *string);

/* Adds `string`, printable, with "…" for its middle if it is wider than `columns`. */
void add_shortened(struct text *out, const char *string, size_t columns);

/* Adds `string`, printable, as whole lines that end at `columns`. The caller has already filled
 * `indent` columns of the first line. */
void add_wrapped(struct text *out, const char *string, size_t indent, size_t columns);

/* A list of strings, such as sentences or table cells. Start from `{0}`. */
struct lines {
    struct text *items;
    size_t count;
    size_t capacity;
};

/* Adds an empty line to write to. The pointer is good until the next one is added. */
struct text *lines_add(struct lines *lines);
const char *lines_at(const struct lines *lines, size_t index);
size_t lines_find(const struct lines *lines, const char *line); /* `count` if it is not there */
size_t lines_widest_columns(const struct lines *lines);
void lines_free(struct lines *lines);
