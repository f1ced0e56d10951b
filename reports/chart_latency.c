/* The distribution of latency. A panel holds as many strategies as there are colours, so that no
 * colour repeats within one, and all panels have the same axes. */
#include "reports/chart.h"

#include "common/memory.h"
#include "reports/figures.h"

#include <math.h>
#include <stdio.h>

enum { TOP_PX = 95, LEFT_PX = 80, PANEL_PX = 340, AXIS_PX = 85, KEY_SAMPLE_PX = 70 };

/* Latencies that span more than this factor get a logarithmic axis. */
#define WIDEST_LINEAR_SPAN 30.0

struct extent {
    double least_s;
    double most_s;
};

static struct extent add_data(struct chart *chart, const struct roster *roster) {
    struct extent extent = {.least_s = INFINITY};
    text_add(&chart->csv, "name,number,success_rate,percentile,latency_s\n");
    for (size_t i = 0; i < roster->count; i++) {
        const cJSON *row = roster->rows[i];
        const cJSON *pair;
        cJSON_ArrayForEach (pair, array_at(row, "latency_curve")) {
            double percentile = cJSON_GetNumberValue(cJSON_GetArrayItem(pair, 0));
            double seconds = cJSON_GetNumberValue(cJSON_GetArrayItem(pair, 1));
            if (isfinite(percentile) && seconds >= 0 && seconds < 1e300) {
                double numbers[] = {(double)i + 1, number_at(row, "success_rate"), percentile,
                                    seconds};
                chart_add_row(chart, row_name(row), numbers, COUNT_OF(numbers));
                extent.least_s = fmin(extent.least_s, seconds);
                extent.most_s = fmax(extent.most_s, seconds);
            }
        }
    }
    return extent;
}

/* Powers of ten alone would leave a short axis with one or two numbers on it. */
static void add_ticks_between_decades(struct chart *chart, struct extent extent) {
    int first = (int)floor(log10(extent.least_s));
    int last = (int)floor(log10(extent.most_s));
    if (last - first > 4) {
        return;
    }
    for (int decade = first; decade <= last; decade++) {
        text_printf(&chart->commands, "set xtics add (2e%d, 5e%d)\n", decade, decade);
    }
}

static void add_axes(struct chart *chart, struct extent extent) {
    if (extent.least_s >= 1e-6 && extent.most_s > WIDEST_LINEAR_SPAN * extent.least_s) {
        text_printf(&chart->commands,
                    "set logscale x; set xrange [%e:%e]\n"
                    "set xlabel 'seconds from when the job was due (logarithmic)'\n",
                    extent.least_s / 1.3, extent.most_s * 1.3);
        text_add(&chart->commands, "unset mxtics\n");
        add_ticks_between_decades(chart, extent);
    } else {
        text_printf(&chart->commands,
                    "set xrange [0:%e]\nset xlabel 'seconds from when the job was due'\n",
                    extent.most_s >= 1e-6 ? extent.most_s * 1.05 : 1);
    }
    text_add(&chart->commands, "set format x '%g'; set format y '%g%%'; set yrange [0:102]\n"
                               "set ylabel 'successful jobs done by then'\n"
                               "set grid linetype 1 linecolor rgb '#e4e4e4'\n");
}

static void add_curve(struct chart *chart, const struct roster *roster, size_t index, int left_px,
                      int top_px) {
    const cJSON *row = roster->rows[index];
    size_t place = index % CHART_COLOUR_COUNT;
    int y_px = top_px + 12 + (int)place * (PANEL_PX / CHART_COLOUR_COUNT);
    double x = (double)left_px / CHART_WIDTH_PX;
    double y = 1 - (double)y_px / chart->height_px;
    /* Thinner lines lie on thicker ones, so that equal curves all stay in sight. */
    text_printf(&chart->commands,
                "set style line %zu linecolor rgb '%s' linewidth %.2f\n"
                "set arrow from screen %.5f, %.5f to screen %.5f, %.5f nohead linecolor rgb '%s' "
                "linewidth 4\n",
                index + 1, chart_colour(index), 3.6 - 0.3 * (double)place, x, y, x + 0.025, y,
                chart_colour(index));
    struct text success = {0};
    bool has_curve = cJSON_GetArraySize(array_at(row, "latency_curve")) > 0;
    text_printf(&success, "%s success%s", figure_percent(number_at(row, "success_rate")).text,
                has_curve ? "" : ", no curve");
    chart_add_label(chart, lines_at(&roster->labels, index), left_px + 33, y_px, "left");
    chart_add_label(chart, success.data, left_px + 33, y_px + 16, "left textcolor rgb '#555555'");
    text_free(&success);
}

void chart_latency(struct chart *chart, const cJSON *result, const struct roster *roster) {
    size_t panels = (roster->count + CHART_COLOUR_COUNT - 1) / CHART_COLOUR_COUNT;
    snprintf(chart->stem, sizeof chart->stem, "latency");
    chart->height_px = TOP_PX + (int)(panels ? panels : 1) * (PANEL_PX + AXIS_PX);
    chart_add_title(chart, "How long successful jobs took",
                    "Further left is faster. Lost jobs are not in the curves, so read each with "
                    "its success rate.",
                    result);
    add_axes(chart, add_data(chart, roster));
    text_add(&chart->commands, "unset key\n");
    int key_px = (int)fmax((double)lines_widest_columns(&roster->labels), 20) * CHART_COLUMN_PX;
    int width_px = CHART_WIDTH_PX - LEFT_PX - KEY_SAMPLE_PX - key_px;
    if (chart->numbers.length == 0) {
        chart_add_label(chart, "No successful job to show", LEFT_PX + width_px / 2,
                        TOP_PX + PANEL_PX / 2, "center font ',18'");
    }
    for (size_t panel = 0; panel < panels; panel++) {
        int top_px = TOP_PX + (int)panel * (PANEL_PX + AXIS_PX);
        size_t first = panel * CHART_COLOUR_COUNT;
        size_t end = panel + 1 < panels ? first + CHART_COLOUR_COUNT : roster->count;
        chart_place_panel(chart, LEFT_PX, top_px, width_px, PANEL_PX);
        for (size_t i = first; i < end; i++) {
            add_curve(chart, roster, i, LEFT_PX + width_px + CHART_MARGIN_PX, top_px);
        }
        text_printf(&chart->commands,
                    "plot NaN, for [number=%zu:%zu] $data using ($1 == number ? $4 : NaN):3 "
                    "with lines linestyle number\nunset label; unset arrow\n",
                    first + 1, end);
    }
}
