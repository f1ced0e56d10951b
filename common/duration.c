#include "common/duration.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool number_parse(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && !text[strspn(text, "0123456789+-.eE")] && isfinite(*value);
}

static const char *read_unit(const char *text, int64_t *unit_us) {
    static const struct {
        const char *name;
        int64_t length_us;
    } units[] = {{"us", 1},        {"ms", MILLISECOND_US}, {"s", SECOND_US}, {"min", MINUTE_US},
                 {"m", MINUTE_US}, {"h", HOUR_US},         {"d", DAY_US}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (starts_with(text, units[i].name)) {
            *unit_us = units[i].length_us;
            return text + strlen(units[i].name);
        }
    }
    return NULL;
}

static bool sum_parts(const char *text, double *total_us) {
    *total_us = 0;
    do {
        text += strspn(text, " ");
        char *end;
        double amount = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789.")) {
            return false;
        }
        int64_t unit_us;
        text = read_unit(end + strspn(end, " "), &unit_us);
        if (!text) {
            return false;
        }
        *total_us += amount * (double)unit_us;
    } while (text[strspn(text, " ")]);
    return true;
}

bool duration_parse(const char *text, int64_t *duration_us) {
    double total_us;
    if (number_parse(text, &total_us)) {
        total_us *= 1e6;
    } else if (!sum_parts(text, &total_us)) {
        return false;
    }
    if (total_us < 0) {
        return false;
    }
    *duration_us = total_us > (double)LONGEST_US ? LONGEST_US + 1 : llround(total_us);
    return true;
}

void duration_format(struct text *out, int64_t duration_us) {
    int64_t milliseconds = duration_us / MILLISECOND_US;
    if (milliseconds > 0 && milliseconds < 1000) {
        text_add_integer(out, milliseconds);
        text_add(out, "ms");
        return;
    }
    if (duration_us >= HOUR_US) {
        text_add_integer(out, duration_us / HOUR_US);
        text_add(out, "h");
    }
    if (duration_us >= MINUTE_US) {
        text_add_integer(out, duration_us / MINUTE_US % 60);
        text_add(out, "m");
    }
    text_add_integer(out, milliseconds / 1000 % 60);
    int64_t fraction = milliseconds % 1000;
    text_add(out, fraction ? "." : "");
    for (int64_t place = 100; fraction; place /= 10) {
        text_add_integer(out, fraction / place);
        fraction %= place;
    }
    text_add(out, "s");
}
