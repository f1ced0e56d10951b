#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A growing string, always NUL-terminated once written to. Start from `{0}`. */
struct text {
    char *data;
    size_t length;
    size_t capacity;
};

void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add(struct text *text, const char *string);
void text_add_integer(struct text *text, int64_t value);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds `string` as a quoted JSON string. */
void text_add_json(struct text *text, const char *string);

/* Adds `word` so that a shell reads it as one word of plain text. */
void text_add_shell_word(struct text *text, const char *word);

/* Never NULL. */
const char *text_string(const struct text *text);
void text_replace(struct text *text, char from, char to);
void text_clear(struct text *text);
void text_free(struct text *text);

bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

/* The number of the line that `place` is on, from 1. */
size_t line_number(const char *text, const char *place);

/* Valid UTF-8 without control characters. */
bool is_printable(const char *string);

/* The place of `name` in a list that ends in NULL, or -1. */
int index_of(const char *name, const char *const *names);

/* The first item of that name, or NULL. The name must be the first member of the item's struct. */
const void *find_named(const void *items, size_t count, size_t item_size, const char *name);
#define FIND_NAMED(list, name) find_named((list).items, (list).count, sizeof *(list).items, name)
#define FIND_IN_TABLE(table, name) find_named(table, COUNT_OF(table), sizeof *(table), name)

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
