#include "common/times.h"

#include "common/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

/* -1 unless the text is all amounts with units. */
static double sum_of_parts_us(const char *text) {
    double total_us = 0;
    do {
        text += strspn(text, " ");
        char *end;
        double amount = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789.")) {
            return -1;
        }
        int64_t unit_us;
        text = read_unit(end + strspn(end, " "), &unit_us);
        if (!text) {
            return -1;
        }
        total_us += amount * (double)unit_us;
    } while (text[strspn(text, " ")]);
    return total_us;
}

bool duration_parse(const char *text, int64_t *duration_us) {
    double seconds;
    double total_us = number_parse(text, &seconds) ? seconds * 1e6 : sum_of_parts_us(text);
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

static struct tm fields_of(int64_t unix_us) {
    time_t seconds = (time_t)(unix_us / SECOND_US);
    struct tm fields;
    gmtime_r(&seconds, &fields);
    return fields;
}

void http_date_format(struct text *out, int64_t unix_us) {
    /* Every reply has a date, and a busy server repeats each one thousands of times. */
    static _Thread_local struct {
        int64_t unix_s;
        size_t length;
        char date[64];
    } last;
    if (!last.length || last.unix_s != unix_us / SECOND_US) {
        struct tm fields = fields_of(unix_us);
        last.unix_s = unix_us / SECOND_US;
        last.length = strftime(last.date, sizeof last.date, "%a, %d %b %Y %H:%M:%S GMT", &fields);
    }
    text_add_bytes(out, last.date, last.length);
}

void iso_time_format(struct text *out, int64_t unix_us) {
    char date[64];
    struct tm fields = fields_of(unix_us);
    text_add_bytes(out, date, strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", &fields));
}

/* False for a day that the month lacks, which timegm would carry into the next. */
static bool instant_of(struct tm fields, int64_t *unix_us) {
    int day = fields.tm_mday;
    int second = fields.tm_sec; /* 60 is legal */
    fields.tm_sec = 0;
    *unix_us = ((int64_t)timegm(&fields) + second) * SECOND_US;
    return fields.tm_mday == day;
}

bool http_date_parse(const char *text, int64_t now_unix_us, int64_t *unix_us) {
    static const char *const forms[] = {"%a, %d %b %Y %H:%M:%S GMT", "%a, %d-%b-%y %H:%M:%S GMT",
                                        "%a %b %d %H:%M:%S %Y"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm fields = {0};
        const char *end = strptime(text, forms[i], &fields);
        if (end && !*end) {
            if (strstr(forms[i], "%y")) {
                int latest_year = fields_of(now_unix_us).tm_year + 50;
                fields.tm_year = latest_year - (latest_year - fields.tm_year % 100) % 100;
            }
            return instant_of(fields, unix_us);
        }
    }
    return false;
}

static const char *read_fraction(const char *text, int64_t *fraction_us) {
    if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1])) {
        return text;
    }
    text++;
    for (int64_t place_us = SECOND_US / 10; isdigit((unsigned char)*text); place_us /= 10) {
        *fraction_us += (*text++ - '0') * place_us;
    }
    return text;
}

bool iso_time_parse(const char *text, int64_t *unix_us, bool *has_zone) {
    struct tm fields = {0};
    if (strspn(text, "0123456789") != 4) {
        return false;
    }
    const char *at = strptime(text, text[4] == '/' ? "%Y/%m/%d" : "%Y-%m-%d", &fields);
    if (!at || !*at || !strchr("Tt ", *at) || !(at = strptime(at + 1, "%H:%M", &fields))) {
        return false;
    }
    int64_t fraction_us = 0;
    if (*at == ':') {
        at = strptime(at, ":%S", &fields);
        if (!at) {
            return false;
        }
        at = read_fraction(at, &fraction_us);
    }
    at += strspn(at, " ");
    *has_zone = *at != '\0';
    struct tm zone = {0};
    if (*has_zone && index_of(at, (const char *[]){"UTC", "GMT", "z", NULL}) < 0) {
        at = strptime(at, "%z", &zone);
        if (!at || *at) {
            return false;
        }
    }
    bool real = instant_of(fields, unix_us);
    *unix_us += fraction_us - zone.tm_gmtoff * SECOND_US;
    return real;
}
