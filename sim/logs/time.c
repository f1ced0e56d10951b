#include "sim/logs/time.h"

#include "common/memory.h"
#include "sim/logs/cells.h"
#include "sim/logs/date.h"
#include "sim/logs/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* 2000 to 2100: narrow enough that no two units overlap. */
#define EARLIEST_EPOCH_US 946684800e6L
#define LATEST_EPOCH_US 4102444800e6L
#define YEAR_10000_US 253402300800e6L

enum kind { KIND_NUMBER, KIND_LOCAL_DATE, KIND_ZONED_DATE };

static const char *const kind_names[] = {"a number", "a date without a zone", "a date with a zone"};
const long double trace_unit_lengths_us[TRACE_UNIT_NS + 1] = {
    [TRACE_UNIT_S] = 1e6L, [TRACE_UNIT_MS] = 1e3L, [TRACE_UNIT_US] = 1, [TRACE_UNIT_NS] = 1e-3L};

static void remember(struct trace_observer *observer, const char *text, size_t line) {
    if (!observer->line) {
        observer->line = line;
        snprintf(observer->text, sizeof observer->text, "%s", text);
    }
}

static bool check_kind(struct trace_times *times, enum kind kind, const char *text, size_t line,
                       struct error *error) {
    if (!times->first.line) {
        remember(&times->first, text, line);
        times->kind = (int)kind;
    }
    return times->kind == (int)kind ||
           fail(error, "the time \"%s\" is %s, but line %zu has %s; write all times the same way",
                text, kind_names[kind], times->first.line, kind_names[times->kind]);
}

static int epoch_unit_of(long double value) {
    for (size_t unit = 0; unit < COUNT_OF(trace_unit_lengths_us); unit++) {
        long double unix_us = value * trace_unit_lengths_us[unit];
        if (unix_us >= EARLIEST_EPOCH_US && unix_us < LATEST_EPOCH_US) {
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

static bool infer_unit(struct trace_times *times, const char *text, size_t line, long double value,
                       int *unit, struct error *error) {
    *unit = epoch_unit_of(value);
    if (line == times->first.line) {
        times->epoch_unit = *unit;
    }
    if (*unit != times->epoch_unit) {
        return fail(error,
                    "the time \"%s\" is on another scale than \"%s\" on line %zu; correct it, or "
                    "give the unit of both with " TRACE_OPTION "time_unit=s (or ms, us, ns)",
                    text, times->first.text, times->first.line);
    }
    if (*unit >= 0) {
        return true;
    }
    *unit = TRACE_UNIT_MS;
    times->saw_zero |= value == 0;
    return (times->mooncake && value == floorl(value)) || refuse_unit(text, error);
}

void trace_marks_note(struct trace_mark marks[2], const struct trace_number *number,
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

static bool read_number(struct trace_times *times, const struct trace_number *number,
                        const char *text, size_t line, int64_t *time_us, struct error *error) {
    if (number->rounded && epoch_unit_of(number->value) >= 0) {
        return fail(error, "the time \"%s\" has lost its last digits; export it in full", text);
    }
    trace_marks_note(times->marks, number, text, line);
    int unit = times->unit;
    if (unit < 0 && !infer_unit(times, text, line, number->value, &unit, error)) {
        return false;
    }
    long double exact_us = number->value * trace_unit_lengths_us[unit];
    if (fabsl(exact_us) > YEAR_10000_US) {
        return fail(error,
                    "the time \"%s\" is too large for its unit; correct it, or use " TRACE_OPTION
                    "time_unit=ms (or us, ns)",
                    text);
    }
    *time_us = llroundl(exact_us);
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
        if (!check_kind(times, KIND_NUMBER, text, line, error) ||
            !read_number(times, &number, text, line, &time_us[0], error)) {
            return false;
        }
        time_us[1] = time_us[0];
        return true;
    }
    struct trace_date date;
    if (trace_date_parse(text, &date)) {
        return check_kind(times, date.has_zone ? KIND_ZONED_DATE : KIND_LOCAL_DATE, text, line,
                          error) &&
               read_date(times, &date, text, line, time_us, error);
    }
    if (!*text) {
        return fail(error, "the time is empty; fill it in, or remove a row of totals or notes");
    }
    return fail(error,
                "\"%.60s\" is not a time; write the date and the time of day in one column, as in "
                "2024-03-21 09:30:00, or remove a row of totals or notes",
                trace_cell_shown(text));
}

int trace_times_unit(const struct trace_times *times) {
    return times->kind != KIND_NUMBER ? -1
           : times->unit >= 0         ? times->unit
           : times->epoch_unit >= 0   ? times->epoch_unit
                                      : TRACE_UNIT_MS;
}

bool trace_time_is_date(int64_t time_us) {
    return time_us >= EARLIEST_EPOCH_US && time_us < LATEST_EPOCH_US;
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
    bool relative = times->kind == KIND_NUMBER && times->unit < 0 && times->epoch_unit < 0;
    if (relative && times->needs_zero && !times->saw_zero) {
        refuse_unit(times->first.text, error);
        return fail_at(error, "line %zu", times->first.line);
    }
    return true;
}
