/* Bodies are written as text, which is several times faster than building and printing a tree.
 * Each of these adds `before`, which is JSON as it stands, and then a value. */
#pragma once

#include "common/text.h"

static inline void put_number(struct text *out, const char *before, int64_t value) {
    text_add(out, before);
    text_add_integer(out, value);
}

/* Quoted, or null for NULL. */
static inline void put_string(struct text *out, const char *before, const char *value) {
    text_add(out, before);
    if (value) {
        text_add_json(out, value);
    } else {
        text_add(out, "null");
    }
}

/* `json` is a value that is already written out. */
static inline void put_json(struct text *out, const char *before, const char *json) {
    text_add(out, before);
    text_add(out, json);
}

/* The bytes in base64, as a JSON string. */
void put_base64(struct text *out, const char *before, const void *bytes, size_t count);
