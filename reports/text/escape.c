#include "reports/text/escape.h"

#include "reports/text/wording.h"

#include <math.h>
#include <string.h>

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
