#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

enum { EXIT_FINE = 0, EXIT_UNMET = 1, EXIT_BAD_INPUT = 2, EXIT_INTERRUPTED = 130 };

/* One line for the user. Control characters from their input become '?'. */
struct error {
    char message[1024];
};

void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void error_set_list(struct error *error, const char *format, va_list arguments);

/* Puts "WHERE: " before the message. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds the name nearest to `typed`, or the whole list when none is near. `names` ends in NULL. */
void error_suggest(struct error *error, const char *typed, const char *const *names);

/* Macros, so that the analyser sees the `false` in `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_at(...) (error_prefix(__VA_ARGS__), false)
