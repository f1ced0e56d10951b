/* The strategies of a run side by side: bars with a panel a figure, and curves of latency. */
#include "reports/charts/chart.h"

#include "common/memory.h"

#include <math.h>

/* Each panel has these data columns, after the strategy's number. */
enum { MEAN, CI95, WORST, COLUMNS_A_PANEL };

static const struct panel {
    const char *heading;
    enum figure_id measure;
    double most; /* 0 when the figure has no ceiling. */
} PANELS[] = {
    {"Success rate", FIGURE_SUCCESS_RATE, 1},
    {"p99 latency of jobs that succeeded", FIGURE_LATENCY_P99, 0},
    {"Wasted calls, which brought no answer", FIGURE_WASTED_CALLS, 0},
    {"Makespan, until the last job ended", FIGURE_MAKESPAN, 0},
};

static void add_data(struct chart *chart, struct result_rows rows) {
    text_add(&chart->csv, "name,number");
    for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
        const char *path = figure_specs[PANELS[i].measure].path;
        text_printf(&chart->csv, ",%s,ci95.%s,worst.%s", path, path, path);
    }
    text_add(&chart->csv, "\n");
    for (size_t index = 0; index < rows.count; index++) {
        double numbers[1 + COUNT_OF(PANELS) * COLUMNS_A_PANEL] = {(double)index + 1};
        for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
            double *figures = &numbers[1 + i * COLUMNS_A_PANEL];
            figures[MEAN] = rows.items[index].mean[PANELS[i].measure];
            figures[CI95] = rows.items[index].ci95[PANELS[i].measure];
            figures[WORST] = rows.items[index].worst[PANELS[i].measure];
        }
        chart_add_row(chart, rows.items[index].name, numbers, COUNT_OF(numbers));
    }
}

/* How far right a strategy's bar, whisker and mark go. */
static double reach_of(const struct result_row *row, const struct panel *panel) {
    double mean = row->mean[panel->measure];
    double reach = fmax(fmax(mean, mean + row->ci95[panel->measure]), row->worst[panel->measure]);
    return fmin(fmax(reach, 0), panel->most ? panel->most : 1e300);
}

static void add_panel(struct chart *chart, struct result_rows rows, size_t place,
                      bool several_runs) {
    const struct panel *panel = &PANELS[place];
    double longest = panel->most;
    for (size_t i = 0; i < rows.count; i++) {
        longest = fmax(longest, reach_of(&rows.items[i], panel));
    }
    struct bars bars = bars_start(chart, 2, place, panel->heading, longest);
    for (size_t i = 0; i < rows.count; i++) {
        double mean = rows.items[i].mean[panel->measure];
        bars_add_value(chart, &bars, i, reach_of(&rows.items[i], panel),
                       isnan(mean) ? "no value" : figure_of(panel->measure, mean).text);
    }
    size_t first_column = 2 + place * COLUMNS_A_PANEL;
    text_printf(&chart->commands, "mean = %zu; ci95 = %zu; worst = %zu; most = %e\n",
                first_column + MEAN, first_column + CI95, first_column + WORST, bars.longest);
    bars_plot(chart, first_column + MEAN);
    if (several_runs) {
        text_add(&chart->commands,
                 ", \\\n  $data using (column(mean)):1:(within(column(mean) - column(ci95))):"
                 "(within(column(mean) + column(ci95))) with xerrorbars pointtype -1 "
                 "linecolor rgb '#000000', \\\n"
                 "  $data using (column(worst)):1 with points pointtype 13 pointsize 0.55 "
                 "linecolor rgb '#ffffff', \\\n"
                 "  $data using (column(worst)):1 with points pointtype 12 pointsize 0.55 "
                 "linecolor rgb '#000000'");
    }
    chart_end_panel(chart);
}

void chart_comparison(struct charts *charts, const struct result *result) {
    bool several_runs = result->runs > 1;
    struct chart *chart =
        charts_add(charts, "comparison", "Side by side",
                   several_runs ? "Bars are means over the runs, whiskers their 95% intervals, "
                                  "and diamonds the worst run."
                                : "A single run, so chance may explain small gaps.");
    add_data(chart, result->rows);
    text_add(&chart->commands, "within(x) = x < 0 ? 0 : x > most ? most : x\n");
    for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
        add_panel(chart, result->rows, i, several_runs);
    }
}

enum { LATENCY_PX = 280 };

static struct span add_latencies(struct chart *chart, struct result_rows rows, bool is_tail) {
    struct span latencies_s = {0};
    text_add(&chart->csv, "name,number,success_rate,percentile,latency_s\n");
    for (size_t i = 0; i < rows.count; i++) {
        const struct result_row *row = &rows.items[i];
        JSON_EACH (pair, array_at(row->json, "latency_curve")) {
            double percentile = cJSON_GetNumberValue(cJSON_GetArrayItem(pair, 0));
            double seconds = cJSON_GetNumberValue(cJSON_GetArrayItem(pair, 1));
            if (isfinite(percentile) && (!is_tail || percentile < 100) && seconds >= 0 &&
                seconds < 1e300) {
                double numbers[] = {(double)i + 1, row->mean[FIGURE_SUCCESS_RATE], percentile,
                                    seconds};
                chart_add_row(chart, row->name, numbers, COUNT_OF(numbers));
                span_add(&latencies_s, seconds);
            }
        }
    }
    return latencies_s;
}

static void add_curve(struct chart *chart, size_t index, const struct result_row *row) {
    /* Thinner lines lie on thicker ones, so that equal curves all stay in sight. */
    text_printf(&chart->commands, "set style line %zu linecolor rgb '%s' linewidth %.2f\n",
                index + 1, strategy_colour(index), 3.6 - 0.3 * (double)(index % COLOUR_COUNT));
    struct text words = {0};
    text_add(&words, chart->roster->labels.items[index]);
    if (!isnan(row->mean[FIGURE_SUCCESS_RATE])) {
        text_printf(&words, ": %s success", figure_percent(row->mean[FIGURE_SUCCESS_RATE]).text);
    }
    text_add(&words, cJSON_GetArraySize(array_at(row->json, "latency_curve")) ? "" : ", no curve");
    chart_add_key(chart, words.data, strategy_colour(index), MARK_SQUARE);
    text_free(&words);
}

/* A panel holds as many strategies as there are colours, so that no colour repeats within one, and
 * all panels have the same axes. */
static void add_distribution(struct chart *chart, const struct result *result, bool is_tail) {
    struct span latencies_s = add_latencies(chart, result->rows, is_tail);
    for (size_t first = 0; first < result->rows.count; first += COLOUR_COUNT) {
        size_t end = smaller(first + COLOUR_COUNT, result->rows.count);
        for (size_t i = first; i < end; i++) {
            add_curve(chart, i, &result->rows.items[i]);
        }
        struct box box = chart_add_axes(chart, 1, LATENCY_PX, 0,
                                        !latencies_s.count ? "No successful job to show"
                                        : is_tail ? "Of 1,000 successful jobs, those still waiting"
                                                  : "Successful jobs done by then");
        chart_set_x(chart, box,
                    is_tail ? (struct scale){.to = fmax(1e-3, 1.05 * latencies_s.most)}
                            : scale_of_amounts(latencies_s),
                    "seconds since the job was due");
        chart_set_y(chart, box,
                    is_tail ? (struct scale){1, 1000, .logarithmic = true}
                            : (struct scale){.to = 1.02, .percent = true});
        text_printf(&chart->commands,
                    "plot NaN, for [number=%zu:%zu] $data using ($1 == number ? $4 : NaN):(%s) "
                    "with lines linestyle number",
                    first + 1, end, is_tail ? "1000-10*$3" : "$3/100");
        chart_end_panel(chart);
    }
}

void chart_latency(struct charts *charts, const struct result *result) {
    const char *explanation = "Further left is faster. Lost jobs are not in the curves, so read "
                              "each with its success rate.";
    add_distribution(charts_add(charts, "latency", "How long successful jobs took", explanation),
                     result, false);
}

void chart_tail(struct charts *charts, const struct result *result) {
    const char *explanation =
        "A curve that falls sooner has a shorter tail. It crosses 10 at the p99.";
    FOR_EACH (row, result->rows) {
        if (row->mean[FIGURE_HEDGES] > 0) {
            add_distribution(charts_add(charts, "tail", "The slow tail", explanation), result,
                             true);
            return;
        }
    }
}
