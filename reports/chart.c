#include "reports/chart.h"

#include "reports/columns.h"
#include "reports/csv.h"
#include "reports/gnuplot.h"
#include "reports/sentences.h"

#include <math.h>

const char *chart_colour(size_t index) {
    /* Okabe and Ito's colour-blind-safe set, with Tol's indigo and wine for black and yellow. */
    static const char *const COLOURS[CHART_COLOUR_COUNT] = {
        "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#882255"};
    return COLOURS[index % CHART_COLOUR_COUNT];
}

void chart_add_row(struct chart *chart, const char *name, const double *numbers, size_t count) {
    if (name) {
        csv_add_text(&chart->csv, name);
    }
    for (size_t i = 0; i < count; i++) {
        text_add(&chart->csv, name || i ? "," : "");
        csv_add_number(&chart->csv, numbers[i]);
        text_add(&chart->numbers, i ? " " : "");
        text_add(&chart->numbers, isfinite(numbers[i]) ? "" : "NaN");
        csv_add_number(&chart->numbers, numbers[i]);
    }
    text_add(&chart->csv, "\n");
    text_add(&chart->numbers, "\n");
}

static double screen_x(int x_px) {
    return (double)x_px / CHART_WIDTH_PX;
}

static double screen_y(const struct chart *chart, int y_px) {
    return 1 - (double)y_px / chart->height_px;
}

void chart_add_label(struct chart *chart, const char *words, int x_px, int y_px,
                     const char *style) {
    text_add(&chart->commands, "set label ");
    gnuplot_add_string(&chart->commands, words);
    text_printf(&chart->commands, " at screen %.5f, %.5f %s front\n", screen_x(x_px),
                screen_y(chart, y_px), style);
}

void chart_add_title(struct chart *chart, const char *title, const char *explanation,
                     const cJSON *result) {
    struct text run = {0};
    struct text fitted = {0};
    describe_run(result, &run);
    add_shortened(&fitted, run.data, CHART_WIDTH_PX / CHART_COLUMN_PX);
    chart_add_label(chart, title, CHART_MARGIN_PX, 22, "left font ',18'");
    chart_add_label(chart, explanation, CHART_MARGIN_PX, 46, "left textcolor rgb '#555555'");
    chart_add_label(chart, fitted.data, CHART_MARGIN_PX, 64, "left textcolor rgb '#555555'");
    text_free(&run);
    text_free(&fitted);
}

void chart_place_panel(struct chart *chart, int left_px, int top_px, int width_px, int height_px) {
    text_printf(&chart->commands,
                "set lmargin at screen %.5f; set rmargin at screen %.5f\n"
                "set tmargin at screen %.5f; set bmargin at screen %.5f\n",
                screen_x(left_px), screen_x(left_px + width_px), screen_y(chart, top_px),
                screen_y(chart, top_px + height_px));
}

void chart_place_key(struct chart *chart, int x_px, int y_px) {
    text_printf(&chart->commands,
                "set key at screen %.5f, %.5f top left Left reverse samplen 2 spacing 1.3\n",
                screen_x(x_px), screen_y(chart, y_px));
}

void chart_script(const struct chart *chart, struct text *script) {
    text_printf(script,
                "# Written by retrylab. `gnuplot %s.gp` draws %s.svg again.\n"
                "reset\nset encoding utf8\n"
                "set terminal svg size %d,%d noenhanced font 'sans-serif,13' background '#ffffff'\n"
                "if (!exists('to_stdout')) { set output '%s.svg' }\n\n"
                "# The numbers of %s.csv.\n$data << EOD\n%sEOD\n\n"
                "set border 3 linecolor rgb '#555555'\n"
                "set tics nomirror out scale 0.5\n"
                "set multiplot\n%sunset multiplot\n",
                chart->stem, chart->stem, CHART_WIDTH_PX, chart->height_px, chart->stem,
                chart->stem, text_string(&chart->numbers), text_string(&chart->commands));
}

void chart_free(struct chart *chart) {
    text_free(&chart->csv);
    text_free(&chart->numbers);
    text_free(&chart->commands);
    *chart = (struct chart){0};
}
