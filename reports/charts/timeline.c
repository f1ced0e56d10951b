/* One strategy's requests over time, stacked by how they ended, against the limit. A retry storm
 * can be a hundred times the limit, so a second panel then shows the same close up. */
#include "reports/charts/chart.h"

#include "common/memory.h"

#include <math.h>
#include <stdio.h>

enum { PANEL_PX = 190, OVERVIEW_PANEL_PX = 120, MOST_STEPS = 80 };

#define REFUSED_COLOUR "#c8c8c8"
#define FAILED_COLOUR "#555555"
#define CANCELLED_COLOUR "#8e6bbf"

/* The close-up reaches this many times the limit, and is drawn if the peak is twice that again. */
#define CLOSE_UP_HEIGHT 2.5

struct rates {
    double step_s;
    size_t step_count;
    double per_minute[SERIES_COUNT][MOST_STEPS];
    double queue_wait_s[MOST_STEPS]; /* the mean */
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

/* Sets the rates of steps that are already chosen. An endpoint's bins can be finer than its row's.
 */
static void fill_rates(const struct shown_timeline *timeline, struct rates *rates) {
    *rates = (struct rates){rates->step_s, rates->step_count};
    for (size_t series = 0; series < SERIES_COUNT; series++) {
        for (size_t bin = 0; bin < timeline->series[series].count; bin++) {
            double count = timeline->series[series].items[bin];
            double step = ((double)bin + 0.5) * timeline->bin_s / rates->step_s;
            if (!(step >= 0 && step < (double)rates->step_count && count > 0 && count < 1e100)) {
                continue;
            }
            double per_minute = count * 60 / rates->step_s;
            rates->per_minute[series][(size_t)step] += per_minute;
            if (series == SERIES_SENT && bin < timeline->queue_wait_s.count) {
                rates->queue_wait_s[(size_t)step] +=
                    per_minute * fmin(timeline->queue_wait_s.items[bin], 1e100);
            }
        }
    }
    for (size_t step = 0; step < rates->step_count; step++) { /* from a sum to a mean */
        double sent = rates->per_minute[SERIES_SENT][step];
        rates->queue_wait_s[step] = sent > 0 ? rates->queue_wait_s[step] / sent : 0;
    }
}

static bool read_rates(const struct shown_timeline *timeline, struct rates *rates) {
    double bin_s = timeline->bin_s;
    size_t bin_count = timeline->series[SERIES_SENT].count;
    if (!(bin_s >= 1e-6 && bin_s < 1e15) || bin_count == 0) {
        return false;
    }
    size_t merged = bins_a_step(bin_count, bin_s);
    rates->step_s = bin_s * (double)merged;
    rates->step_count = (bin_count + merged - 1) / merged;
    fill_rates(timeline, rates);
    return true;
}

static double peak_of(const double steps[MOST_STEPS]) {
    double peak = 0;
    for (size_t step = 0; step < MOST_STEPS; step++) {
        peak = fmax(peak, steps[step]);
    }
    return peak;
}

/* `part` tells apart the rows or endpoints of one chart, and is $10 in its commands. */
static void add_data(struct chart *chart, const struct rates *rates, const char *name,
                     size_t part) {
    if (!chart->csv.length) {
        text_add(&chart->csv, name ? "name,from_s,until_s" : "from_s,until_s");
        for (size_t series = 0; series < SERIES_COUNT; series++) {
            text_printf(&chart->csv, ",%s_per_minute", SERIES_KEYS[series]);
        }
        text_add(&chart->csv, ",queue_wait_s,part\n");
    }
    for (size_t step = 0; step < rates->step_count; step++) {
        double numbers[4 + SERIES_COUNT] = {
            (double)step * rates->step_s, (double)(step + 1) * rates->step_s,
            [2 + SERIES_COUNT] = rates->queue_wait_s[step], (double)part};
        for (size_t series = 0; series < SERIES_COUNT; series++) {
            numbers[2 + series] = rates->per_minute[series][step];
        }
        chart_add_row(chart, name, numbers, COUNT_OF(numbers));
    }
}

static struct chart *start_chart(struct charts *charts, const struct result *result, size_t index,
                                 double step_s) {
    const struct result_row *row = &result->rows.items[index];
    char stem[sizeof charts->items[0]->stem];
    struct text title = {0};
    struct text explanation = {0};
    double success_rate = row->worst[FIGURE_SUCCESS_RATE];
    text_printf(&title, "%s: requests over time", charts->roster.labels.items[index]);
    snprintf(stem, sizeof stem, "timeline-%zu", index + 1);
    if (result->runs > 1) {
        text_printf(&explanation, "Its worst run (number %s)",
                    figure_exact(row->timeline.run).text);
    } else {
        text_add(&explanation, "The only run");
        success_rate = row->mean[FIGURE_SUCCESS_RATE];
    }
    if (!isnan(success_rate)) {
        text_printf(&explanation, ", with %s success", figure_percent(success_rate).text);
    }
    text_printf(&explanation, ". Each bar is the rate over %s s%s.", figure_exact(step_s).text,
                step_s < 60 ? ", so a burst can top a per-minute limit" : "");
    struct chart *chart = charts_add(charts, stem, title.data, explanation.data);
    chart->is_detail = charts->roster.labels.count > 1;
    text_free(&title);
    text_free(&explanation);
    return chart;
}

static double end_of(const struct rates *rates) {
    return rates->step_s * (double)rates->step_count;
}

static void start_panel(struct chart *chart, const struct rates *rates, const char *heading,
                        double top, double limit) {
    struct box box = chart_add_axes(chart, 1, PANEL_PX, 0, heading);
    chart_plot_over_time(chart, box, end_of(rates), "since the start", top, limit);
}

/* Bars from 0 to `height`, an expression in the data columns. Later ones cover earlier ones. */
static void add_bars(struct chart *chart, size_t part, const char *height, const char *colour) {
    text_printf(&chart->commands,
                ", \\\n  $data using ($10 == %zu ? $1/unit_s : "
                "NaN):(0):($1/unit_s):($2/unit_s):(0):(%s) with boxxyerror "
                "linecolor rgb '%s'",
                part, height, colour);
}

static void add_requests(struct chart *chart, size_t part, const char *colour) {
    add_bars(chart, part, "$4+$5+$6+$8", CANCELLED_COLOUR);
    add_bars(chart, part, "$4+$5+$6", FAILED_COLOUR);
    add_bars(chart, part, "$4+$5", REFUSED_COLOUR);
    add_bars(chart, part, "$4", colour);
    chart_end_panel(chart);
}

static void add_failure_keys(struct chart *chart, bool hedges) {
    chart_add_key(chart, "refused (429)", REFUSED_COLOUR, MARK_SQUARE);
    chart_add_key(chart, "other failures", FAILED_COLOUR, MARK_SQUARE);
    if (hedges) {
        chart_add_key(chart, "cancelled", CANCELLED_COLOUR, MARK_SQUARE);
    }
}

static void add_timeline(struct charts *charts, const struct result *result, size_t index) {
    const struct result_row *row = &result->rows.items[index];
    const char *colour = strategy_colour(index);
    struct rates rates;
    if (!read_rates(&row->timeline, &rates)) {
        return;
    }
    /* Each endpoint has its own limits, which the overview draws. */
    double rpm = row->endpoints.count ? NAN : number_at(result->json, "limits.rpm");
    double tpm = row->endpoints.count ? NAN : number_at(result->json, "limits.tpm");
    double peak_sent = peak_of(rates.per_minute[SERIES_SENT]);
    double close_up_top =
        CLOSE_UP_HEIGHT * (isnan(rpm) ? peak_of(rates.per_minute[SERIES_SERVED]) : rpm);

    struct chart *chart = start_chart(charts, result, index, rates.step_s);
    add_data(chart, &rates, NULL, 0);
    chart_add_key(chart, "served", colour, MARK_SQUARE);
    add_failure_keys(chart, row->mean[FIGURE_CANCELLED] > 0);
    start_panel(chart, &rates, "Requests a minute", 1.1 * fmax(peak_sent, rpm), rpm);
    add_requests(chart, 0, colour);
    if (close_up_top > 0 && peak_sent > 2 * close_up_top) {
        start_panel(chart, &rates, "Close-up, tall bars cut off", close_up_top, rpm);
        add_requests(chart, 0, colour);
    }
    if (!isnan(tpm)) {
        double peak = peak_of(rates.per_minute[SERIES_TOKENS]);
        bool cut_off = tpm > 0 && peak > 2 * CLOSE_UP_HEIGHT * tpm;
        start_panel(chart, &rates, cut_off ? "Tokens a minute, cut off" : "Tokens a minute",
                    cut_off ? CLOSE_UP_HEIGHT * tpm : 1.1 * fmax(peak, tpm), tpm);
        add_bars(chart, 0, "$7", colour);
        chart_end_panel(chart);
    }
    if (peak_of(rates.queue_wait_s) > 0) {
        start_panel(chart, &rates, "Mean seconds in the queue", 1.1 * peak_of(rates.queue_wait_s),
                    NAN);
        add_bars(chart, 0, "$9", colour);
        chart_end_panel(chart);
    }
}

void chart_timelines(struct charts *charts, const struct result *result) {
    for (size_t i = 0; i < result->rows.count; i++) {
        add_timeline(charts, result, i);
    }
}

/* What all panels of the overview share. */
struct overview {
    struct chart *chart;
    struct tiling tiling;
    size_t panels;
    double end_s;
    double top;
};

static void add_overview_panel(struct overview *overview, const struct rates *rates,
                               const char *heading, double limit, const char *colour) {
    struct chart *chart = overview->chart;
    size_t part = overview->panels++;
    add_data(chart, rates, heading, part);
    struct box box = chart_add_panel(chart, overview->tiling, part, heading);
    chart_plot_over_time(chart, box, overview->end_s, "since the start", overview->top,
                         limit < overview->top ? limit : NAN);
    add_requests(chart, part, colour);
}

static void add_overview_row(struct overview *overview, const struct result *result, size_t index,
                             const char *label) {
    const struct result_row *row = &result->rows.items[index];
    struct rates rates;
    if (!read_rates(&row->timeline, &rates)) {
        return;
    }
    struct text heading = {0};
    if (!row->endpoints.count) {
        text_printf(&heading, "%s: %s success", label,
                    figure_percent(row->worst[FIGURE_SUCCESS_RATE]).text);
        add_overview_panel(overview, &rates, heading.data, number_at(result->json, "limits.rpm"),
                           strategy_colour(index));
    }
    for (size_t i = 0; i < row->endpoints.count; i++) {
        const struct endpoint_share *endpoint = &row->endpoints.items[i];
        text_clear(&heading);
        text_printf(&heading, "%s at %s", label, endpoint->name);
        if (row->mean[FIGURE_COST] > 0) {
            text_printf(&heading, ": mean cost %s", figure_money(endpoint->cost).text);
        }
        fill_rates(&endpoint->timeline, &rates);
        const cJSON *given = cJSON_GetArrayItem(array_at(result->scenario, "endpoints"), (int)i);
        add_overview_panel(overview, &rates, heading.data, number_at(given, "server.rpm"),
                           strategy_colour(index));
    }
    text_free(&heading);
}

void chart_overview(struct charts *charts, const struct result *result) {
    struct overview overview = {.tiling = {1, OVERVIEW_PANEL_PX, Y_AXIS_PX, X_AXIS_PX}};
    bool is_wanted = false;
    bool hedges = false;
    FOR_EACH (row, result->rows) {
        struct rates rates;
        if (read_rates(&row->timeline, &rates)) {
            is_wanted = is_wanted || row->endpoints.count || peak_of(rates.queue_wait_s) > 0;
            hedges = hedges || row->mean[FIGURE_CANCELLED] > 0;
            overview.end_s = fmax(overview.end_s, end_of(&rates));
            overview.tiling.columns =
                row->endpoints.count && row->endpoints.count % 2 == 0 ? 2 : overview.tiling.columns;
            overview.top = fmax(overview.top, 1.1 * peak_of(rates.per_minute[SERIES_SENT]));
        }
    }
    if (!is_wanted) {
        return;
    }
    overview.chart =
        charts_add(charts, "overview",
                   result->rows.items->endpoints.count ? "Requests a minute, by endpoint"
                                                       : "Requests a minute, side by side",
                   "The worst run of each, on the same axes. Colour is what was served.");
    add_failure_keys(overview.chart, hedges);
    for (size_t i = 0; i < result->rows.count; i++) {
        add_overview_row(&overview, result, i, charts->roster.labels.items[i]);
    }
}
