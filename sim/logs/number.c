#include "sim/logs/number.h"

#include "common/memory.h"
#include "common/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 64 };

static size_t digit_count(const char *text) {
    return strspn(text, "0123456789");
}

/* The length of the mark at `text` if a group of three digits follows it, or else 0. */
static size_t group_mark_at(const char *text, char *mark) {
    static const char *const marks[] = {".", ",", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; *text && i < COUNT_OF(marks); i++) {
        if (starts_with(text, marks[i]) && digit_count(text + strlen(marks[i])) == 3) {
            *mark = (char)(*text == '.' || *text == ',' ? *text : ' ');
            return strlen(marks[i]);
        }
    }
    return 0;
}

/* Copies the digits before the decimal mark to `*out`, and returns what follows them. */
static const char *copy_whole_part(const char *text, char **out, struct trace_number *number) {
    size_t digits = digit_count(text);
    bool may_be_grouped = digits >= 1 && digits <= 3 && *text != '0';
    *out = stpncpy(*out, text, digits);
    text += digits;
    char mark = 0;
    for (size_t length; may_be_grouped && (length = group_mark_at(text, &mark));) {
        if (number->group_mark && mark != number->group_mark) {
            break;
        }
        char next = text[length + 3];
        if (!number->group_mark && mark != ' ' && next != '.' && next != ',') {
            number->doubtful = !next;
            break;
        }
        number->group_mark = mark;
        *out = stpncpy(*out, text + length, 3);
        text += length + 3;
    }
    return text;
}

bool trace_number_parse(const char *text, struct trace_number *number) {
    *number = (struct trace_number){0};
    if (strlen(text) >= LONGEST_NUMBER) {
        return false;
    }
    char plain[LONGEST_NUMBER] = "";
    char *out = plain;
    if (*text == '-' || *text == '+') {
        *out++ = *text++;
    }
    text = copy_whole_part(text, &out, number);
    size_t decimals = 0;
    if ((*text == '.' || *text == ',') && *text != number->group_mark) {
        number->decimal_mark = *text++;
        decimals = digit_count(text);
        *out++ = '.';
        out = stpncpy(out, text, decimals);
        text += decimals;
    }
    if (*text) {
        if (*text != 'e' && *text != 'E') {
            return false;
        }
        number->rounded = strtol(text + 1, NULL, 10) > (long)decimals;
        memcpy(out, text, strlen(text) + 1);
    }
    char *end;
    number->value = strtold(plain, &end);
    return end != plain && !*end && isfinite(number->value);
}
