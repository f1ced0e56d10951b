/* What the fuzz targets share: libFuzzer's entry point, and its bytes as text or as a file. */
#pragma once

#include "common/error.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *promise) {
    if (!holds) {
        fprintf(stderr, "broken promise: %s\n", promise);
        abort();
    }
}

static inline void require_one_line(const struct error *error) {
    require(*error->message && !strpbrk(error->message, "\r\n"), "a refusal is one line");
}

/* With no spare room after its NUL, so that ASan sees any read past it. The caller frees it. */
static inline char *input_string(const uint8_t *data, size_t size) {
    char *string = calloc(size + 1, 1);
    require(string, "there is memory for the input");
    return memcpy(string, data, size);
}

/* Cuts the first line off `*rest`; "" once there are no more. */
static inline char *take_line(char **rest) {
    char *line = *rest;
    *rest += strcspn(line, "\n");
    if (**rest) {
        *(*rest)++ = '\0';
    }
    return line;
}

/* The path of a file in memory, which holds these bytes until the next call. */
static inline const char *input_file(const uint8_t *data, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size,
            "the input can be written");
    return path;
}
