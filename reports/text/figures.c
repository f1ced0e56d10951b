#include "reports/text/figures.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DECIMALS = 4 };

__attribute__((format(printf, 1, 2))) static struct figure printed(const char *format, ...) {
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

static bool is_figure(double value) {
    return isfinite(value) && value >= 0;
}

static struct figure with_commas(double whole) {
    struct figure digits = printed("%.0f", whole);
    struct figure figure = {0};
    size_t length = strlen(digits.text);
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0) {
            figure.text[to++] = ',';
        }
        figure.text[to++] = digits.text[from];
    }
    return figure;
}

/* Adds decimals until the digits read as neither 0 nor `landmark`, unless that is the value. */
static struct figure with_honest_decimals(double value, int decimals, double landmark) {
    for (; decimals <= MOST_DECIMALS; decimals++) {
        struct figure figure = printed("%.*f", decimals, value);
        double shown = strtod(figure.text, NULL);
        if (shown == value || (shown != 0 && shown != landmark)) {
            return figure;
        }
    }
    if (value < landmark / 2) {
        return printed("<0.0001");
    }
    return value < landmark ? printed(">%.4f", landmark - 0.0001) : printed(">%g", landmark);
}

struct figure figure_count(double count) {
    if (!is_figure(count)) {
        return printed("-");
    }
    if (count >= 9999999.5) {
        return count < 999.5e6 ? printed("%.3gM", count / 1e6) : printed("%.2g", count);
    }
    if (count >= 10 || count == floor(count)) {
        return with_commas(fabs(count));
    }
    return with_honest_decimals(count, 1, INFINITY);
}

struct figure figure_points(double fraction) {
    double points = 100 * fraction;
    if (!is_figure(points) || points == 0 || points >= 100) {
        return figure_count(points);
    }
    return with_honest_decimals(points, 1, 100);
}

struct figure figure_percent(double fraction) {
    if (!is_figure(fraction) || fraction > 1) {
        return printed("-");
    }
    return printed("%s%%", figure_points(fraction).text);
}

struct figure figure_seconds(double seconds) {
    if (!is_figure(seconds)) {
        return printed("-");
    }
    if (seconds == 0) {
        return printed("0 s");
    }
    if (seconds < 0.999) {
        return seconds < 1e-6 ? printed("<0.001 ms")
                              : printed("%.3g ms", round(seconds * 1e6) / 1e3);
    }
    if (seconds < 99.95) {
        return printed("%.*f s", seconds < 9.995 ? 2 : 1, seconds);
    }
    if (seconds < 3599.5) {
        return printed("%s s", with_commas(seconds).text);
    }
    double minutes = round(seconds / 60);
    double hours = round(seconds / 3600);
    return minutes < 100 * 60   ? printed("%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60))
           : hours < 10000 * 24 ? printed("%.0f d %.0f h", floor(hours / 24), fmod(hours, 24))
                                : printed("%.0e d", hours / 24);
}

struct figure figure_ratio(double ratio) {
    if (!is_figure(ratio) || ratio >= 100) {
        return figure_count(ratio);
    }
    return with_honest_decimals(ratio, 2, 1);
}

struct figure figure_rate(double rate) {
    return is_figure(rate) && rate < 99.95 ? printed("%.3g", rate) : figure_count(rate);
}

struct figure figure_money(double amount) {
    if (!is_figure(amount) || amount >= 999.995) {
        return figure_count(amount);
    }
    return with_honest_decimals(amount, 2, INFINITY);
}

struct figure figure_signed_percent(double fraction) {
    if (!isfinite(fraction)) {
        return printed("-");
    }
    return printed("%s%.20s%%", fraction < 0 ? "-" : "", figure_points(fabs(fraction)).text);
}

struct figure figure_exact(double value) {
    if (!is_figure(value)) {
        return printed("-");
    }
    bool whole = value == floor(value) && value < 1e15;
    return whole ? with_commas(fabs(value)) : printed("%.10g", value);
}

figure_writer *figure_format(const struct figure_spec *spec) {
    static figure_writer *const writers[UNIT_STATE + 1] = {[UNIT_SHARE] = figure_percent,
                                                           [UNIT_SECONDS] = figure_seconds,
                                                           [UNIT_RATIO] = figure_ratio,
                                                           [UNIT_RATE] = figure_rate,
                                                           [UNIT_MONEY] = figure_money};
    return writers[spec->unit] ? writers[spec->unit] : figure_count;
}

enum figure_id figure_named(const char *path) {
    enum figure_id figure = figure_at(path);
    return figure < FIGURE_REPLIES && figure_specs[figure].words ? figure : NO_FIGURE;
}

const char *plural(double count) {
    return count == 1 ? "" : "s";
}
