#include "common/text.h"

#include "common/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static char *make_room(struct text *text, size_t count) {
    if (text->length + count >= text->capacity) {
        text->capacity = 2 * (text->length + count) + 256;
        text->data = reallocate(text->data, text->capacity, 1);
    }
    return text->data + text->length;
}

/* Inlined at link time, so that a literal's length and copy are worked out by the compiler. */
inline void text_add_bytes(struct text *text, const char *bytes, size_t count) {
    char *end = make_room(text, count);
    memcpy(end, bytes, count);
    end[count] = '\0';
    text->length += count;
}

inline void text_add(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

/* Several times as fast as printf, and every reply of the mock holds a dozen numbers. */
void text_add_integer(struct text *text, int64_t value) {
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0) {
        digits[--start] = '-';
    }
    text_add_bytes(text, digits + start, sizeof digits - start);
}

void text_printf(struct text *text, const char *format, ...) {
    va_list arguments;
    for (size_t room = 128;;) {
        char *end = make_room(text, room);
        size_t available = text->capacity - text->length;
        va_start(arguments, format);
        int written = vsnprintf(end, available, format, arguments);
        va_end(arguments);
        room = written < 0 ? 0 : (size_t)written;
        if (room < available) {
            text->length += room;
            return;
        }
    }
}

void text_add_json(struct text *text, const char *string) {
    text_add(text, "\"");
    while (*string) {
        size_t plain = 0;
        while ((unsigned char)string[plain] >= ' ' && string[plain] != '"' &&
               string[plain] != '\\') {
            plain++;
        }
        text_add_bytes(text, string, plain);
        string += plain;
        if (*string) {
            text_printf(text, "\\u%04x", (unsigned char)*string++);
        }
    }
    text_add(text, "\"");
}

void text_add_shell_word(struct text *text, const char *word) {
    bool plain = *word != '\0';
    for (const char *at = word; *at; at++) {
        plain = plain && (isalnum((unsigned char)*at) || strchr("_-+=.,:/@%", *at));
    }
    text_add(text, plain ? "" : "'");
    for (const char *at = word; *at; at++) {
        text_add_bytes(text, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    }
    text_add(text, plain ? "" : "'");
}

const char *text_string(const struct text *text) {
    return text->data ? text->data : "";
}

void text_replace(struct text *text, char from, char to) {
    for (char *at = text->data; at && (at = strchr(at, from)); at++) {
        *at = to;
    }
}

void text_clear(struct text *text) {
    text->length = 0;
    if (text->data) {
        text->data[0] = '\0';
    }
}

void text_free(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}

size_t line_number(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++) {
        line += *text == '\n';
    }
    return line;
}

bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

bool is_printable(const char *string) {
    size_t length = mbstowcs(NULL, string, 0);
    if (length == (size_t)-1) {
        return false;
    }
    wchar_t *wide = allocate(length + 1, sizeof *wide);
    mbstowcs(wide, string, length + 1);
    bool printable = wcswidth(wide, length) >= 0;
    free(wide);
    return printable;
}

/* All text is UTF-8, whatever the user's locale; numbers and dates stay in the "C" locale. */
__attribute__((constructor)) static void use_utf8(void) {
#ifdef __APPLE__
    setlocale(LC_CTYPE, "UTF-8");
#else
    setlocale(LC_CTYPE, "C.UTF-8");
#endif
}

int index_of(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++) {
        if (*name == *names[i] && strcmp(name, names[i]) == 0) {
            return i;
        }
    }
    return -1;
}

const void *find_named(const void *items, size_t count, size_t item_size, const char *name) {
    for (size_t i = 0; name && i < count; i++) {
        const void *item = (const char *)items + i * item_size;
        if (strcmp(*(const char *const *)item, name) == 0) {
            return item;
        }
    }
    return NULL;
}

void strings_add(struct strings *strings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string;
    bool is_made = vasprintf(&string, format, arguments) >= 0;
    va_end(arguments);
    strings->items =
        grow_array((void *)strings->items, &strings->capacity, strings->count + 2, sizeof string);
    strings->items[strings->count++] = check_allocation(is_made ? string : NULL);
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
