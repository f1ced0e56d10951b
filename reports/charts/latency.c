/* The distribution of latency. A panel holds as many strategies as there are colours, so that no
 * colour repeats within one, and all panels have the same axes. */
#include "reports/charts/scale.h"

#include "common/memory.h"
#include "reports/figures.h"

#include <math.h>

enum { PANEL_PX = 280 };

static struct span add_data(struct chart *chart, const struct roster *roster) {
    struct span latencies_s = {0};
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
                span_add(&latencies_s, seconds);
            }
        }
    }
    return latencies_s;
}

static void add_curve(struct chart *chart, const struct roster *roster, size_t index) {
    const cJSON *row = roster->rows[index];
    /* Thinner lines lie on thicker ones, so that equal curves all stay in sight. */
    text_printf(&chart->commands, "set style line %zu linecolor rgb '%s' linewidth %.2f\n",
                index + 1, strategy_colour(index), 3.6 - 0.3 * (double)(index % COLOUR_COUNT));
    struct text words = {0};
    text_add(&words, lines_at(&roster->labels, index));
    if (!isnan(number_at(row, "success_rate"))) {
        text_printf(&words, ": %s success", figure_percent(number_at(row, "success_rate")).text);
    }
    text_add(&words, cJSON_GetArraySize(array_at(row, "latency_curve")) > 0 ? "" : ", no curve");
    chart_add_key(chart, words.data, strategy_colour(index), MARK_SQUARE);
    text_free(&words);
}

void chart_latency(struct charts *charts, const cJSON *result) {
    struct roster roster = roster_make(result, CHART_LABEL_COLUMNS);
    struct chart *chart =
        charts_add(charts, "latency", "How long successful jobs took",
                   "Further left is faster. Lost jobs are not in the curves, so read each with "
                   "its success rate.",
                   result);
    struct span latencies_s = add_data(chart, &roster);
    for (size_t first = 0; first < roster.count; first += COLOUR_COUNT) {
        size_t end = first + COLOUR_COUNT < roster.count ? first + COLOUR_COUNT : roster.count;
        for (size_t i = first; i < end; i++) {
            add_curve(chart, &roster, i);
        }
        struct box box = chart_add_panel(
            chart, (struct tiling){1, PANEL_PX, Y_AXIS_PX, X_AXIS_PX}, 0,
            latencies_s.count ? "Successful jobs done by then" : "No successful job to show");
        chart_set_x(chart, box, scale_of_amounts(latencies_s), "seconds since the job was due");
        chart_set_y(chart, box, (struct scale){.to = 1.02, .percent = true});
        text_printf(&chart->commands,
                    "plot NaN, for [number=%zu:%zu] $data using ($1 == number ? $4 : NaN):($3/100) "
                    "with lines linestyle number",
                    first + 1, end);
        chart_end_panel(chart);
    }
    roster_free(&roster);
}
