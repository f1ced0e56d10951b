#pragma once

#include "common/error.h"
#include "common/text.h"

#define MIB ((size_t)1024 * 1024)

/* cJSON prints no more than this, so whatever result was written can be read. */
#define RESULT_MOST_BYTES (2048 * MIB)

/* Appends the file to `content`. Messages name the path. */
bool file_read(const char *path, size_t most_bytes, struct text *content, struct error *error);

/* Reads the start of a regular file, as a string. Returns its length, or -1 for anything else. */
long file_peek(const char *path, char *start, size_t size);

/* Replaces the file in one step: whatever happens, it holds all the old bytes or all the new. */
bool file_write(const char *path, const struct text *content, struct error *error);

/* Whether both paths lead to one file that exists. */
bool is_one_file(const char *path, const char *other);

/* Sets the empty `out` to the absolute path, without links or dots, that `path` leads to or would
 * once it is made. */
void path_resolve(const char *path, struct text *out);

/* Like `mkdir -p`, and fails unless the folder can be written to. */
bool folder_make(const char *path, struct error *error);
