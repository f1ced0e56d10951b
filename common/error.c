#include "common/error.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 64, MOST_NAMES_LISTED = 20 };

void error_set_list(struct error *error, const char *format, va_list arguments) {
    struct error fresh; /* the arguments may point into `error` */
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    for (char *at = fresh.message; *at; at++) {
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    }
    *error = fresh;
}

void error_set(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...) {
    struct error where;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&where, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", where.message, error->message);
}

static size_t edit_distance(const char *typed, const char *name) {
    size_t length = strnlen(name, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < LONGEST_NAME && typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool same = tolower((unsigned char)typed[i]) == tolower((unsigned char)name[j - 1]);
            size_t replaced = diagonal + !same;
            size_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[length];
}

void error_suggest(struct error *error, const char *typed, const char *const *names) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    size_t count = 0;
    for (; names[count]; count++) {
        size_t distance = edit_distance(typed, names[count]);
        if (distance < least) {
            least = distance;
            nearest = names[count];
        }
    }
    if (nearest && (least <= 2 + strlen(typed) / 5 || count > MOST_NAMES_LISTED)) {
        error_set(error, "%s; did you mean \"%s\"?", error->message, nearest);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        error_set(error, "%s%s%s", error->message, i ? ", " : "; choose from ", names[i]);
    }
}
