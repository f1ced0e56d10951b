/* One row a strategy and one panel a figure, with the value written beside each bar. */
#include "reports/chart.h"

#include "common/memory.h"
#include "reports/figures.h"

#include <math.h>
#include <stdio.h>

enum { TOP_PX = 125, ROW_PX = 30, VALUE_ROOM_PX = 75 };

/* Each panel has these data columns, after the strategy's number. */
enum { MEAN, CI95, WORST, COLUMNS_A_PANEL };

static const struct panel {
    const char *heading;
    const char *hint;
    const char *path;
    struct figure (*format)(double value);
    double most; /* 0 when the figure has no ceiling. */
} PANELS[] = {
    {"Success rate", "higher is better", "success_rate", figure_percent, 1},
    {"p99 latency", "of jobs that succeeded", "latency_s.p99", figure_seconds, 0},
    {"Wasted calls", "brought no answer", "wasted_calls", figure_count, 0},
    {"Makespan", "until the last job ended", "makespan_s", figure_seconds, 0},
};

static void read_figures(const cJSON *row, const struct panel *panel, double *figures) {
    figures[MEAN] = number_at(row, panel->path);
    figures[CI95] = number_at(json_get(row, "ci95"), panel->path);
    figures[WORST] = number_at(json_get(row, "worst"), panel->path);
}

static void add_data(struct chart *chart, const struct roster *roster) {
    text_add(&chart->csv, "name,number");
    for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
        const char *path = PANELS[i].path;
        text_printf(&chart->csv, ",%s,ci95.%s,worst.%s", path, path, path);
    }
    text_add(&chart->csv, "\n");
    for (size_t index = 0; index < roster->count; index++) {
        double numbers[1 + COUNT_OF(PANELS) * COLUMNS_A_PANEL] = {(double)index + 1};
        for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
            read_figures(roster->rows[index], &PANELS[i], &numbers[1 + i * COLUMNS_A_PANEL]);
        }
        chart_add_row(chart, row_name(roster->rows[index]), numbers, COUNT_OF(numbers));
    }
}

/* How far right a strategy's bar, whisker and mark go. */
static double reach_of(const cJSON *row, const struct panel *panel) {
    double figures[COLUMNS_A_PANEL];
    read_figures(row, panel, figures);
    double reach = fmax(fmax(figures[MEAN], figures[MEAN] + figures[CI95]), figures[WORST]);
    return fmin(fmax(reach, 0), panel->most ? panel->most : 1e300);
}

static int row_middle_px(size_t index) {
    return TOP_PX + (int)index * ROW_PX + ROW_PX / 2;
}

static void add_panel(struct chart *chart, const struct roster *roster, size_t place, int left_px,
                      int width_px, bool several_runs) {
    const struct panel *panel = &PANELS[place];
    double longest = panel->most;
    for (size_t i = 0; i < roster->count; i++) {
        longest = fmax(longest, reach_of(roster->rows[i], panel));
    }
    longest = longest > 1e-9 ? longest : 1;
    int bars_px = width_px - VALUE_ROOM_PX;
    chart_place_panel(chart, left_px, TOP_PX, width_px, (int)roster->count * ROW_PX);
    chart_add_label(chart, panel->heading, left_px, TOP_PX - 30, "left font ',15'");
    chart_add_label(chart, panel->hint, left_px, TOP_PX - 13, "left textcolor rgb '#555555'");
    for (size_t i = 0; i < roster->count; i++) {
        double mean = number_at(roster->rows[i], panel->path);
        int end_px = left_px + (int)(bars_px * (reach_of(roster->rows[i], panel) / longest));
        chart_add_label(chart, isnan(mean) ? "no value" : panel->format(mean).text, end_px + 8,
                        row_middle_px(i), "left");
    }
    size_t first_column = 2 + place * COLUMNS_A_PANEL;
    text_printf(&chart->commands,
                "set xrange [0:%e]\nmean = %zu; ci95 = %zu; worst = %zu; most = %e\n"
                "plot NaN, $data using (0):1:(0):(column(mean)):($1-0.33):($1+0.33):(colour($1)) "
                "with boxxyerror fillstyle solid noborder linecolor rgb variable",
                longest / bars_px * width_px, first_column + MEAN, first_column + CI95,
                first_column + WORST, longest);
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
    text_add(&chart->commands, "\nunset label\n");
}

void chart_comparison(struct chart *chart, const cJSON *result, const struct roster *roster) {
    bool several_runs = number_at(result, "runs") > 1;
    snprintf(chart->stem, sizeof chart->stem, "comparison");
    chart->height_px = TOP_PX + (int)roster->count * ROW_PX + CHART_MARGIN_PX;
    add_data(chart, roster);
    chart_add_title(chart, "Retry strategies compared",
                    several_runs ? "Bars are means over the runs, whiskers their 95% intervals, "
                                   "and diamonds the worst run."
                                 : "A single run, so chance may explain small gaps.",
                    result);
    text_add(&chart->commands, "colours = '");
    for (size_t i = 0; i < CHART_COLOUR_COUNT; i++) {
        text_printf(&chart->commands, "%s0x%s", i ? " " : "", chart_colour(i) + 1);
    }
    text_printf(&chart->commands,
                "'\ncolour(number) = int(word(colours, (int(number) - 1) %% %d + 1))\n"
                "within(x) = x < 0 ? 0 : x > most ? most : x\n"
                "unset key; unset tics; set border 2; set yrange [%zu.5:0.5]\n",
                CHART_COLOUR_COUNT, roster->count);
    int left_px =
        CHART_MARGIN_PX + (int)(lines_widest_columns(&roster->labels) + 1) * CHART_COLUMN_PX;
    for (size_t i = 0; i < roster->count; i++) {
        chart_add_label(chart, lines_at(&roster->labels, i), left_px - 10, row_middle_px(i),
                        "right");
    }
    int width_px = (CHART_WIDTH_PX - left_px) / (int)COUNT_OF(PANELS);
    for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
        add_panel(chart, roster, i, left_px + (int)i * width_px, width_px, several_runs);
    }
}
