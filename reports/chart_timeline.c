/* One strategy's requests over time, stacked by how they ended, against the limit. A retry storm
 * can be a hundred times the limit, so a second panel then shows the same close up. */
#include "reports/chart.h"

#include "common/memory.h"
#include "reports/figures.h"

#include <math.h>
#include <stdio.h>

enum { TOP_PX = 115, LEFT_PX = 90, WIDTH_PX = 740, PANEL_PX = 210, GAP_PX = 75, MOST_STEPS = 80 };

/* In the order of the data columns, after the step's start and end. */
enum { SENT, SERVED, REFUSED, FAILED, TOKENS, SERIES_COUNT };
static const char *const SERIES[SERIES_COUNT] = {"sent", "served", "refused", "failed",
                                                 "served_tokens"};

/* The close-up reaches this many times the limit, and is drawn if the peak is twice that again. */
#define CLOSE_UP_HEIGHT 2.5

struct rates {
    double step_s;
    size_t step_count;
    double per_minute[SERIES_COUNT][MOST_STEPS];
};

/* Few enough steps to read, and a round number of seconds where the bins allow. */
static size_t bins_a_step(size_t bin_count, double bin_s) {
    static const double ROUND_STEPS_S[] = {1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 1800, 3600};
    size_t least = (bin_count + MOST_STEPS - 1) / MOST_STEPS;
    for (size_t i = 0; i < COUNT_OF(ROUND_STEPS_S); i++) {
        double bins = ROUND_STEPS_S[i] / bin_s;
        if (bins == floor(bins) && bins >= (double)least && bins <= 3 * (double)least) {
            return (size_t)bins;
        }
    }
    return least;
}

static bool read_rates(const cJSON *timeline, struct rates *rates) {
    double bin_s = number_at(timeline, "bin_s");
    size_t bin_count = (size_t)cJSON_GetArraySize(array_at(timeline, "sent"));
    if (!(bin_s >= 1e-6 && bin_s < 1e15) || bin_count == 0) {
        return false;
    }
    size_t merged = bins_a_step(bin_count, bin_s);
    *rates = (struct rates){.step_s = bin_s * (double)merged,
                            .step_count = (bin_count + merged - 1) / merged};
    for (size_t series = 0; series < SERIES_COUNT; series++) {
        size_t bin = 0;
        const cJSON *item;
        cJSON_ArrayForEach (item, array_at(timeline, SERIES[series])) {
            double count = cJSON_GetNumberValue(item);
            if (bin < bin_count && count > 0 && count < 1e100) {
                rates->per_minute[series][bin / merged] += count * 60 / rates->step_s;
            }
            bin++;
        }
    }
    return true;
}

static double peak_of(const struct rates *rates, size_t series) {
    double peak = 0;
    for (size_t step = 0; step < rates->step_count; step++) {
        peak = fmax(peak, rates->per_minute[series][step]);
    }
    return peak;
}

static void add_data(struct chart *chart, const struct rates *rates) {
    text_add(&chart->csv, "from_s,until_s");
    for (size_t series = 0; series < SERIES_COUNT; series++) {
        text_printf(&chart->csv, ",%s_per_minute", SERIES[series]);
    }
    text_add(&chart->csv, "\n");
    for (size_t step = 0; step < rates->step_count; step++) {
        double numbers[2 + SERIES_COUNT] = {(double)step * rates->step_s,
                                            (double)(step + 1) * rates->step_s};
        for (size_t series = 0; series < SERIES_COUNT; series++) {
            numbers[2 + series] = rates->per_minute[series][step];
        }
        chart_add_row(chart, NULL, numbers, COUNT_OF(numbers));
    }
}

static void add_title(struct chart *chart, const cJSON *result, const cJSON *row, const char *label,
                      double step_s) {
    struct text title = {0};
    struct text explanation = {0};
    double success_rate = number_at(row, "worst.success_rate");
    text_printf(&title, "%s: requests over time", label);
    if (number_at(result, "runs") > 1) {
        text_printf(&explanation, "Its worst run (number %s)",
                    figure_exact(number_at(row, "timeline.run")).text);
    } else {
        text_add(&explanation, "The only run");
        success_rate = number_at(row, "success_rate");
    }
    if (!isnan(success_rate)) {
        text_printf(&explanation, ", with %s success", figure_percent(success_rate).text);
    }
    text_printf(&explanation, ". Each bar is the rate over %s s%s.", figure_exact(step_s).text,
                step_s < 60 ? ", so a burst can top a per-minute limit" : "");
    chart_add_title(chart, title.data, explanation.data, result);
    text_free(&title);
    text_free(&explanation);
}

static void add_time_axis(struct chart *chart, const struct rates *rates) {
    double end_s = rates->step_s * (double)rates->step_count;
    double unit_s = end_s > 36000 ? 3600 : end_s > 600 ? 60 : 1;
    const char *unit = unit_s == 1 ? "seconds" : unit_s == 60 ? "minutes" : "hours";
    text_printf(&chart->commands,
                "unit_s = %.1f; time_label = '%s since the start'\nset xrange [0:%e]\n"
                "set grid ytics linetype 1 linecolor rgb '#e4e4e4'\n"
                "set style fill solid noborder\n",
                unit_s, unit, end_s / unit_s);
}

static void start_panel(struct chart *chart, int place, const char *heading, double top) {
    int top_px = TOP_PX + place * (PANEL_PX + GAP_PX);
    chart_place_panel(chart, LEFT_PX, top_px, WIDTH_PX, PANEL_PX);
    chart_place_key(chart, LEFT_PX + WIDTH_PX + 5, top_px);
    chart_add_label(chart, heading, LEFT_PX, top_px - 16, "left font ',15'");
    if (top_px + PANEL_PX + GAP_PX >= chart->height_px) {
        text_add(&chart->commands, "set xlabel time_label\n");
    }
    text_printf(&chart->commands, "set yrange [0:%e]; set format y '%s'\nplot ",
                fmin(fmax(top, 1), 1e300), top > 10 && top < 1e9 ? "%.0f" : "%g");
}

/* Bars from 0 to `height`, an expression in the data columns. Later ones cover earlier ones. */
static void add_bars(struct chart *chart, const char *height, const char *colour,
                     const char *title) {
    text_printf(&chart->commands,
                "$data using ($1/unit_s):(0):($1/unit_s):($2/unit_s):(0):(%s) with boxxyerror "
                "linecolor rgb '%s' title '%s', \\\n  ",
                height, colour, title);
}

static void end_panel(struct chart *chart, double limit) {
    if (isnan(limit)) {
        text_add(&chart->commands, "NaN notitle");
    } else {
        text_printf(&chart->commands,
                    "%e with lines dashtype 2 linewidth 2 linecolor rgb '#000000' title 'limit %s'",
                    limit, figure_count(limit).text);
    }
    text_add(&chart->commands, "\nunset label\n");
}

static void add_requests(struct chart *chart, const char *colour, double rpm) {
    add_bars(chart, "$4+$5+$6", "#555555", "other failures");
    add_bars(chart, "$4+$5", "#c8c8c8", "refused (429)");
    add_bars(chart, "$4", colour, "served");
    text_add(&chart->commands,
             "$data using ($1/unit_s):3:(($2-$1)/unit_s):(0) with vectors nohead "
             "linewidth 1.5 linecolor rgb '#000000' title 'sent (all three)', \\\n  ");
    end_panel(chart, rpm);
}

bool chart_timeline(struct chart *chart, const cJSON *result, const struct roster *roster,
                    size_t index) {
    const cJSON *row = roster->rows[index];
    struct rates rates;
    if (!read_rates(json_get(row, "timeline"), &rates)) {
        return false;
    }
    double rpm = number_at(result, "limits.rpm");
    double tpm = number_at(result, "limits.tpm");
    double peak_sent = peak_of(&rates, SENT);
    double close_up_top = CLOSE_UP_HEIGHT * (isnan(rpm) ? peak_of(&rates, SERVED) : rpm);
    bool has_close_up = close_up_top > 0 && peak_sent > 2 * close_up_top;
    int panels = 1 + has_close_up + !isnan(tpm);

    snprintf(chart->stem, sizeof chart->stem, "timeline-%zu", index + 1);
    chart->height_px = TOP_PX + panels * (PANEL_PX + GAP_PX);
    add_data(chart, &rates);
    add_title(chart, result, row, lines_at(&roster->labels, index), rates.step_s);
    add_time_axis(chart, &rates);
    start_panel(chart, 0, "Requests a minute", 1.1 * fmax(peak_sent, rpm));
    add_requests(chart, chart_colour(index), rpm);
    if (has_close_up) {
        start_panel(chart, 1, "Close-up of the same, with taller bars cut off", close_up_top);
        add_requests(chart, chart_colour(index), rpm);
    }
    if (!isnan(tpm)) {
        double peak = peak_of(&rates, TOKENS);
        bool cut_off = tpm > 0 && peak > 2 * CLOSE_UP_HEIGHT * tpm;
        start_panel(chart, panels - 1,
                    cut_off ? "Tokens a minute, with taller bars cut off" : "Tokens a minute",
                    cut_off ? CLOSE_UP_HEIGHT * tpm : 1.1 * fmax(peak, tpm));
        add_bars(chart, "$7", chart_colour(index), "served");
        end_panel(chart, tpm);
    }
    return true;
}
