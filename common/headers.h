/* A list of HTTP headers, in one buffer. */
#pragma once

#include "common/text.h"

/* Start from `{0}`. Names and values alternate, each ending in NUL. */
struct headers {
    struct text pairs;
};

struct header {
    const char *name;
    const char *value;
};

void headers_add(struct headers *headers, const char *name, const char *value);

/* Starts a header whose value the caller then appends to the text returned. */
struct text *headers_begin(struct headers *headers, const char *name);

/* Adds a raw "Name: value\r\n" line; ignores any other. */
void headers_add_line(struct headers *headers, const char *line, size_t length);

/* Steps through the headers. Start from `{0}`. */
bool headers_next(const struct headers *headers, struct header *header);

/* The first value of that name in any letter case, or NULL. */
const char *headers_find(const struct headers *headers, const char *name);
