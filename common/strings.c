#include "common/strings.h"

#include "common/memory.h"
#include "common/text.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void strings_add(struct strings *strings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = allocate(size, 1);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    strings->items =
        grow_array((void *)strings->items, &strings->capacity, strings->count + 2, sizeof string);
    strings->items[strings->count++] = string;
}

void strings_split(struct strings *strings, const char *list) {
    do {
        list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        size_t kept = length;
        while (kept && list[kept - 1] == ' ') {
            kept--;
        }
        strings_add(strings, "%.*s", (int)kept, list);
        list += length;
    } while (*list++);
}

bool strings_have(const struct strings *strings, const char *string) {
    return strings->count && index_of(string, (const char *const *)strings->items) >= 0;
}

bool strings_match(const struct strings *patterns, const char *string) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (fnmatch(patterns->items[i], string, 0) == 0) {
            return true;
        }
    }
    return false;
}

void strings_free(struct strings *strings) {
    for (size_t i = 0; i < strings->count; i++) {
        free(strings->items[i]);
    }
    free((void *)strings->items);
    *strings = (struct strings){0};
}
