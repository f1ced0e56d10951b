#include "sim/logs/values.h"

#include "common/memory.h"
#include "common/times.h"
#include "common/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

enum { LONGEST_DATE = 80 };

/* Rewrites the date as ISO 8601, so that one parser checks every form. */
static bool join(const struct tm *day, const char *clock, int64_t *unix_us, bool *has_zone) {
    char *minutes;
    long hour = strtol(clock, &minutes, 10);
    if (!isdigit((unsigned char)*clock) || *minutes != ':') {
        return false;
    }
    int length = (int)strspn(minutes, "0123456789:.,");
    const char *zone = minutes + length;
    zone += starts_with(zone, "\u202F") ? strlen("\u202F") : strspn(zone, " ");
    bool afternoon = strncasecmp(zone, "pm", 2) == 0;
    if (afternoon || strncasecmp(zone, "am", 2) == 0) {
        if (hour < 1 || hour > 12) {
            return false;
        }
        hour = hour % 12 + (afternoon ? 12 : 0);
        zone += 2;
    }
    char iso[2 * LONGEST_DATE];
    snprintf(iso, sizeof iso, "%04d-%02d-%02d %02ld%.*s %s", day->tm_year + 1900, day->tm_mon + 1,
             day->tm_mday, hour, length, minutes, zone);
    return iso_time_parse(iso, unix_us, has_zone);
}

static bool read_form(const char *text, const char *form, int order, struct trace_date *date) {
    struct tm day = {0};
    const char *rest = strptime(text, form, &day);
    /* %Y would take "23" for the year 23. */
    date->valid[order] =
        rest && day.tm_year >= 0 && *rest && strchr(" ,T:", *rest) &&
        join(&day, rest + 1 + strspn(rest + 1, " "), &date->unix_us[order], &date->has_zone);
    return date->valid[order];
}

static bool read_numeric_date(const char *text, char year_form, struct trace_date *date) {
    char mark = text[digit_count(text)];
    if (!mark || !strchr("/.-", mark)) {
        return false;
    }
    const char day_first[] = {'%', 'd', mark, '%', 'm', mark, '%', year_form, '\0'};
    const char month_first[] = {'%', 'm', mark, '%', 'd', mark, '%', year_form, '\0'};
    bool as_day_first = read_form(text, day_first, TRACE_DAY_FIRST, date);
    return read_form(text, month_first, TRACE_MONTH_FIRST, date) || as_day_first;
}

bool trace_date_parse(const char *text, struct trace_date *date) {
    static const char *const forms[] = {"%Y-%m-%d",     "%Y/%m/%d",   "%Y.%m.%d",  "%d %b %Y",
                                        "%d-%b-%Y",     "%d/%b/%Y",   "%b %d, %Y", "%b %d %Y",
                                        "%a, %d %b %Y", "%a %b %d %Y"};
    *date = (struct trace_date){0};
    if (strlen(text) > LONGEST_DATE) {
        return false;
    }
    bool is_plain = iso_time_parse(text, &date->unix_us[0], &date->has_zone);
    for (size_t i = 0; !is_plain && i < COUNT_OF(forms); i++) {
        is_plain = read_form(text, forms[i], 0, date);
    }
    if (is_plain) {
        date->valid[0] = date->valid[1] = true;
        date->unix_us[1] = date->unix_us[0];
        return true;
    }
    date->short_year = !read_numeric_date(text, 'Y', date);
    return !date->short_year || read_numeric_date(text, 'y', date);
}

/* 2000 to 2100: narrow enough that no two units overlap. */
#define EARLIEST_EPOCH_US 946684800e6L
#define LATEST_EPOCH_US 4102444800e6L
#define YEAR_10000_US 253402300800e6L

static const char *const kind_names[] = {"a number", "a date without a zone", "a date with a zone"};
const long double trace_unit_lengths_us[TRACE_UNIT_NS + 1] = {
    [TRACE_UNIT_S] = 1e6L, [TRACE_UNIT_MS] = 1e3L, [TRACE_UNIT_US] = 1, [TRACE_UNIT_NS] = 1e-3L};

/* The cell for a message, or "..." if it has enough letters to be a prompt, a key or a name. */
static const char *shown(const char *cell) {
    size_t letters = 0;
    for (const char *at = cell; *at; at++) {
        letters += isalpha((unsigned char)*at) || (unsigned char)*at >= 0x80;
    }
    return letters <= 3 ? cell : "...";
}

static void remember(struct trace_observer *observer, const char *text, size_t line) {
    if (!observer->line) {
        observer->line = line;
        snprintf(observer->text, sizeof observer->text, "%s", text);
    }
}

static bool check_kind(struct trace_times *times, enum trace_time_kind kind, const char *text,
                       size_t line, struct error *error) {
    if (!times->first.line) {
        remember(&times->first, text, line);
        times->kind = kind;
    }
    return times->kind == kind ||
           fail(error, "the time \"%s\" is %s, but line %zu has %s; write all times the same way",
                text, kind_names[kind], times->first.line, kind_names[times->kind]);
}

bool trace_time_is_date(long double time_us) {
    return time_us >= EARLIEST_EPOCH_US && time_us < LATEST_EPOCH_US;
}

static int epoch_unit_of(long double value) {
    for (size_t unit = 0; unit < COUNT_OF(trace_unit_lengths_us); unit++) {
        if (trace_time_is_date(value * trace_unit_lengths_us[unit])) {
            return (int)unit;
        }
    }
    return -1;
}

static bool refuse_unit(const char *text, struct error *error) {
    struct trace_number number;
    bool may_be_days = trace_number_parse(text, &number) && number.decimal_mark &&
                       number.value > 36526 && number.value < 73051; /* 2000 to 2100 */
    return fail(error,
                "the unit of the time \"%s\" is unknown; give it with " TRACE_OPTION
                "time_unit=s (or ms, us, ns)%s",
                text, may_be_days ? ", or format a spreadsheet's day numbers as dates" : "");
}

/* Times that come with no unit must be epochs on one scale, or else whole milliseconds. */
static bool check_scale(struct trace_times *times, const char *text, size_t line, long double value,
                        struct error *error) {
    int unit = epoch_unit_of(value);
    if (line == times->first.line) {
        times->epoch_unit = unit;
    }
    if (unit != times->epoch_unit) {
        return fail(error,
                    "the time \"%s\" is on another scale than \"%s\" on line %zu; correct it, or "
                    "give the unit of both with " TRACE_OPTION "time_unit=s (or ms, us, ns)",
                    text, times->first.text, times->first.line);
    }
    times->saw_zero |= value == 0;
    return unit >= 0 || (times->mooncake && value == floorl(value)) || refuse_unit(text, error);
}

static void note_marks(struct trace_mark marks[2], const struct trace_number *number,
                       const char *text, size_t line) {
    if (number->doubtful) {
        remember(&marks[number->decimal_mark == ','].doubtful, text, line);
    } else if (number->decimal_mark) {
        marks[number->decimal_mark == ','].is_decimal = true;
    }
    if (number->group_mark && number->group_mark != ' ') {
        marks[number->group_mark == ','].sets_off_thousands = true;
    }
}

int trace_times_unit(const struct trace_times *times) {
    int unit = times->unit >= 0 ? times->unit : times->epoch_unit;
    return unit >= 0 ? unit : TRACE_UNIT_MS;
}

static bool read_number(struct trace_times *times, const struct trace_number *number,
                        const char *text, size_t line, int64_t time_us[TRACE_ORDER_COUNT],
                        struct error *error) {
    if (number->rounded && epoch_unit_of(number->value) >= 0) {
        return fail(error, "the time \"%s\" has lost its last digits; export it in full", text);
    }
    note_marks(times->marks, number, text, line);
    if (times->unit < 0 && !check_scale(times, text, line, number->value, error)) {
        return false;
    }
    long double exact_us = number->value * trace_unit_lengths_us[trace_times_unit(times)];
    if (fabsl(exact_us) > YEAR_10000_US) {
        return fail(error,
                    "the time \"%s\" is too large for its unit; correct it, or use " TRACE_OPTION
                    "time_unit=ms (or us, ns)",
                    text);
    }
    time_us[0] = time_us[1] = llroundl(exact_us);
    return true;
}

static bool refuse_order(const struct trace_times *times, const char *text, struct error *error) {
    const char *part = times->order == TRACE_DAY_FIRST ? "day" : "month";
    if (times->order_given) {
        return fail(error,
                    "\"%s\" cannot have the %s first; correct it or workload.trace.date_order",
                    text, part);
    }
    return fail(error,
                "\"%s\" cannot have the %s first, as \"%s\" on line %zu does; write all dates "
                "the same way",
                text, part, times->settling_date.text, times->settling_date.line);
}

static bool read_date(struct trace_times *times, const struct trace_date *date, const char *text,
                      size_t line, int64_t time_us[TRACE_ORDER_COUNT], struct error *error) {
    if (date->short_year && !times->order_given) {
        return fail(error,
                    "any part of \"%s\" could be the year; write it in four digits, or if it is "
                    "last use " TRACE_OPTION "date_order=dmy (or mdy)",
                    text);
    }
    if (times->order < 0 && date->valid[TRACE_DAY_FIRST] != date->valid[TRACE_MONTH_FIRST]) {
        times->order = date->valid[TRACE_DAY_FIRST] ? TRACE_DAY_FIRST : TRACE_MONTH_FIRST;
        remember(&times->settling_date, text, line);
    }
    if (times->order >= 0) {
        time_us[0] = time_us[1] = date->unix_us[times->order];
        return date->valid[times->order] || refuse_order(times, text, error);
    }
    memcpy(time_us, date->unix_us, sizeof date->unix_us);
    if (time_us[0] != time_us[1]) {
        remember(&times->open_date, text, line);
    }
    return true;
}

bool trace_times_read(struct trace_times *times, const char *text, size_t line,
                      int64_t time_us[TRACE_ORDER_COUNT], struct error *error) {
    struct trace_number number;
    if (trace_number_parse(text, &number)) {
        return check_kind(times, TRACE_NUMBER, text, line, error) &&
               read_number(times, &number, text, line, time_us, error);
    }
    struct trace_date date;
    if (trace_date_parse(text, &date)) {
        return check_kind(times, date.has_zone ? TRACE_ZONED_DATE : TRACE_LOCAL_DATE, text, line,
                          error) &&
               read_date(times, &date, text, line, time_us, error);
    }
    if (!*text) {
        return fail(error, "the time is empty; fill it in, or remove a row of totals or notes");
    }
    return fail(error,
                "\"%.60s\" is not a time; write the date and the time of day in one column, as in "
                "2024-03-21 09:30:00, or remove a row of totals or notes",
                shown(text));
}

bool trace_times_finish(const struct trace_times *times, struct error *error) {
    if (times->order < 0 && times->open_date.line) {
        return fail(
            error,
            "line %zu: \"%s\" could have the day or the month first; say which with " TRACE_OPTION
            "date_order=dmy (or mdy)",
            times->open_date.line, times->open_date.text);
    }
    for (size_t i = 0; i < COUNT_OF(times->marks); i++) {
        const struct trace_mark *mark = &times->marks[i];
        bool is_decimal = mark->is_decimal || (i == 0 && times->dot_is_decimal);
        if (mark->doubtful.line && (!is_decimal || mark->sets_off_thousands)) {
            return fail(error,
                        "line %zu: the time \"%s\" could have decimals or a thousands separator; "
                        "remove the separator, or add a fourth decimal",
                        mark->doubtful.line, mark->doubtful.text);
        }
    }
    bool relative = times->kind == TRACE_NUMBER && times->unit < 0 && times->epoch_unit < 0;
    if (relative && times->needs_zero && !times->saw_zero) {
        refuse_unit(times->first.text, error);
        return fail_at(error, "line %zu", times->first.line);
    }
    return true;
}

bool trace_counts_read(struct trace_counts *counts, const char *text, const char *meaning,
                       size_t line, int64_t *count, struct error *error) {
    *count = UNSET;
    if (!*text) {
        return true;
    }
    struct trace_number number;
    const char *fault = NULL;
    if (!trace_number_parse(text, &number)) {
        fault = "is not a number; write digits alone";
    } else if (number.value < 0) {
        fault = "is negative; correct it or remove the row";
    } else if (!number.doubtful && number.value != floorl(number.value)) {
        fault = "is not a whole number; round it, or remove a row of averages";
    } else if (number.value > 1e15L) {
        fault = "is too large; correct it";
    }
    if (fault) {
        return fail(error, "\"%.60s\" in the %s column %s", shown(text), meaning, fault);
    }
    note_marks(counts->marks, &number, text, line);
    counts->saw_plain |= !number.decimal_mark;
    *count = llroundl(number.doubtful ? 1000 * number.value : number.value);
    return true;
}

bool trace_counts_finish(const struct trace_counts *counts, bool dot_is_decimal,
                         struct error *error) {
    for (size_t i = 0; i < COUNT_OF(counts->marks); i++) {
        const struct trace_mark *mark = &counts->marks[i];
        bool sets_off = counts->saw_plain || mark->sets_off_thousands || (i && dot_is_decimal);
        if (mark->doubtful.line && (mark->is_decimal || !sets_off)) {
            return fail(error,
                        "line %zu: the count \"%s\" could have decimals or a thousands "
                        "separator; write digits alone",
                        mark->doubtful.line, mark->doubtful.text);
        }
    }
    return true;
}
