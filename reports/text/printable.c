#include "reports/text/printable.h"

#include "reports/text/wording.h"

#include <math.h>
#include <string.h>
#include <wchar.h>

struct character {
    size_t bytes;
    size_t columns;
    bool printable;
};

/* These would turn the figures that follow a name back to front. */
static bool changes_direction(wchar_t code) {
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

static struct character character_at(const char *at) {
    mbstate_t state = {0};
    wchar_t code = 0;
    size_t bytes = mbrtowc(&code, at, strnlen(at, 4), &state);
    if (bytes == 0 || bytes > 4) {
        return (struct character){.bytes = 1, .columns = 1};
    }
    int columns = wcwidth(code);
    if (columns < 0 || changes_direction(code)) {
        return (struct character){.bytes = bytes, .columns = 1};
    }
    return (struct character){.bytes = bytes, .columns = (size_t)columns, .printable = true};
}

static void add_span(struct text *out, const char *start, const char *end) {
    while (start < end) {
        struct character character = character_at(start);
        text_add_bytes(out, character.printable ? start : "?",
                       character.printable ? character.bytes : 1);
        start += character.bytes;
    }
}

/* The end of the longest start of `string` that fits. */
static const char *end_within(const char *string, size_t columns) {
    while (*string) {
        struct character character = character_at(string);
        if (character.columns > columns) {
            break;
        }
        columns -= character.columns;
        string += character.bytes;
    }
    return string;
}

void add_printable(struct text *out, const char *string) {
    add_span(out, string, string + strlen(string));
}

size_t columns_of(const char *string) {
    size_t columns = 0;
    while (*string) {
        struct character character = character_at(string);
        columns += character.columns;
        string += character.bytes;
    }
    return columns;
}

bool has_unseen_parts(const char *string) {
    for (const char *at = string; *at;) {
        struct character character = character_at(at);
        if (!character.printable || character.columns == 0) {
            return true;
        }
        at += character.bytes;
    }
    return !*string || *string == ' ' || ends_with(string, " ") || strstr(string, "  ");
}

void add_shortened(struct text *out, const char *string, size_t columns) {
    size_t whole = columns_of(string);
    if (whole <= columns) {
        add_printable(out, string);
        return;
    }
    size_t kept = columns ? columns - 1 : 0;
    size_t tail_columns = kept / 2;
    const char *tail = end_within(string, whole - tail_columns);
    if (columns_of(tail) > tail_columns) {
        tail += character_at(tail).bytes;
    }
    add_span(out, string, end_within(string, kept - tail_columns));
    text_add(out, "…");
    add_printable(out, tail);
}

/* A number stays on one line with its unit. */
static bool can_break_at(const char *at) {
    bool before_unit = at[0] == ' ' && at[-1] >= '0' && at[-1] <= '9' &&
                       ((at[1] == 's' && strchr(" .,;:)", at[2])) || starts_with(at, " ms"));
    return *at == ' ' && !before_unit;
}

void add_wrapped(struct text *out, const char *string, size_t indent, size_t columns) {
    for (;;) {
        const char *end = end_within(string, columns - indent);
        const char *space = end;
        while (*end && space > string && !can_break_at(space)) {
            space--;
        }
        end = space > string ? space : end;
        add_span(out, string, end);
        text_add(out, "\n");
        string = end + strspn(end, " ");
        if (!*string) {
            return;
        }
        text_printf(out, "%*s", (int)indent, "");
    }
}

size_t widest_columns(const struct strings *strings) {
    size_t widest = 0;
    for (size_t i = 0; i < strings->count; i++) {
        widest = larger(widest, columns_of(strings->items[i]));
    }
    return widest;
}

void add_escaped(struct text *out, const char *string, const char *specials,
                 const char *const *escapes) {
    struct text printable = {0};
    add_printable(&printable, string);
    for (const char *at = text_string(&printable); *at; at++) {
        const char *special = strchr(specials, *at);
        if (special) {
            text_add(out, escapes[special - specials]);
        } else {
            text_add_bytes(out, at, 1);
        }
    }
    text_free(&printable);
}

void add_markup_text(struct text *out, const char *string) {
    add_escaped(out, string, "<>&\"", (const char *[]){"&lt;", "&gt;", "&amp;", "&quot;"});
}

void add_code_lines(struct text *out, const char *code, size_t indent,
                    void (*add)(struct text *out, const char *line)) {
    struct text line = {0};
    for (const char *at = code; *at; at++) {
        if (*at == '\t') {
            text_add(&line, ends_with(text_string(&line), ":") ? " " : "  ");
        } else if (*at != '\n') {
            text_add_bytes(&line, at, 1);
        }
        if (*at == '\n' || !at[1]) {
            text_printf(out, "%*s", line.length ? (int)indent : 0, "");
            add(out, text_string(&line));
            text_add(out, "\n");
            text_clear(&line);
        }
    }
    text_free(&line);
}

void csv_add_text(struct text *out, const char *string) {
    char first = string[strspn(string, " ")];
    /* Some spreadsheets split at semicolons too. */
    const char *quote = strpbrk(string, "\",; ") ? "\"" : "";
    text_add(out, quote);
    text_add(out, first && strchr("=+-@", first) ? "'" : "");
    add_escaped(out, string, "\"", (const char *[]){"\"\""});
    text_add(out, quote);
}

void csv_add_number(struct text *out, double number) {
    if (isfinite(number)) {
        text_printf(out, "%.12g", number);
    }
}

void csv_add_value(struct text *out, const cJSON *value) {
    if (cJSON_IsNumber(value)) {
        csv_add_number(out, value->valuedouble);
    } else if (value && !cJSON_IsNull(value)) {
        struct text words = {0};
        describe_value(value, &words);
        csv_add_text(out, text_string(&words));
        text_free(&words);
    }
}
