/* A list of strings, such as sentences or table cells. Start from `{0}`. */
#pragma once

#include "common/text.h"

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
