/* One row a strategy and one panel a figure, with the value written beside each bar. */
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
                       isnan(mean) ? "no value"
                                   : figure_format(&figure_specs[panel->measure])(mean).text);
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
