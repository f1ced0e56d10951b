#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A list of strings that it owns, ending in NULL once added to. Start from `{0}`. */
struct strings {
    char **items;
    size_t count;
    size_t capacity;
};

void strings_add(struct strings *strings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds each part of `list` between commas, without the spaces around it. */
void strings_split(struct strings *strings, const char *list);

bool strings_have(const struct strings *strings, const char *string);

/* Whether one of the shell patterns matches. */
bool strings_match(const struct strings *patterns, const char *string);

void strings_free(struct strings *strings);
