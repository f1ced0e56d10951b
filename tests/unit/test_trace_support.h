/* Reads traces from strings, through a file that exists only in memory. */
#pragma once

#include "common/memory.h"
#include "sim/logs/trace.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

struct sample {
    const char *content;
    const char *options;  /* the keys of `workload.trace` beside the path, as JSON */
    const char *expected; /* part of the message, for a refusal */
};

static inline int file_holding(const char *bytes, size_t length) {
    int file = memfd_create("trace", 0);
    assert_int_equal(write(file, bytes, length), length);
    return file;
}

/* Closes the file. */
static inline bool read_file(int file, const char *options, struct trace *trace,
                             struct error *error) {
    char path[32];
    char settings[256];
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    snprintf(settings, sizeof settings, "{%s}", options ? options : "");
    cJSON *json = cJSON_Parse(settings);
    cJSON_AddStringToObject(json, "path", path);
    struct trace_config config = {0};
    cJSON *filled = fields_read(&trace_shape, json, &config, error);
    assert_non_null(filled);
    bool fine = trace_read(&config, trace, error);
    assert_true(fine || starts_with(error->message, path));
    cJSON_Delete(filled);
    cJSON_Delete(json);
    close(file);
    return fine;
}

static inline void assert_rows(struct sample sample, const struct trace_row *rows, size_t count) {
    struct trace trace;
    struct error error;
    int file = file_holding(sample.content, strlen(sample.content));
    if (!read_file(file, sample.options, &trace, &error)) {
        fail_msg("%s\n%.300s", error.message, sample.content);
    }
    if (trace.count != count || memcmp(trace.rows, rows, count * sizeof *rows) != 0) {
        fail_msg("other rows from:\n%.300s", sample.content);
    }
    trace_free(&trace);
}

static inline void assert_file_refused(int file, const char *options, const char *expected) {
    struct trace trace;
    struct error error = {"it was read"};
    if (read_file(file, options, &trace, &error) || !strstr(error.message, expected)) {
        fail_msg("expected `%s`, but: %s", expected, error.message);
    }
    assert_null(trace.rows);
}

static inline void assert_all_refused(const struct sample *samples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_file_refused(file_holding(samples[i].content, strlen(samples[i].content)),
                            samples[i].options, samples[i].expected);
    }
}
