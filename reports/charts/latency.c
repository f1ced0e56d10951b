/* The distribution of latency. A panel holds as many strategies as there are colours, so that no
 * colour repeats within one, and all panels have the same axes. */
#include "reports/charts/chart.h"

#include "common/memory.h"

#include <math.h>

enum { PANEL_PX = 280 };

static struct span add_data(struct chart *chart, struct result_rows rows, bool is_tail) {
    struct span latencies_s = {0};
    text_printf(&chart->csv, "name,number,%s,percentile,latency_s\n",
                figure_specs[FIGURE_SUCCESS_RATE].path);
    for (size_t i = 0; i < rows.count; i++) {
        const struct result_row *row = &rows.items[i];
        const cJSON *pair;
        cJSON_ArrayForEach (pair, array_at(row->json, "latency_curve")) {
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

static void add_panels(struct chart *chart, const struct result *result, bool is_tail) {
    struct span latencies_s = add_data(chart, result->rows, is_tail);
    for (size_t first = 0; first < result->rows.count; first += COLOUR_COUNT) {
        size_t end =
            first + COLOUR_COUNT < result->rows.count ? first + COLOUR_COUNT : result->rows.count;
        for (size_t i = first; i < end; i++) {
            add_curve(chart, i, &result->rows.items[i]);
        }
        struct box box = chart_add_axes(chart, 1, PANEL_PX, 0,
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
    add_panels(charts_add(charts, "latency", "How long successful jobs took", explanation), result,
               false);
}

void chart_tail(struct charts *charts, const struct result *result) {
    const char *explanation =
        "A curve that falls sooner has a shorter tail. It crosses 10 at the p99.";
    FOR_EACH (row, result->rows) {
        if (row->mean[FIGURE_HEDGES] > 0) {
            add_panels(charts_add(charts, "tail", "The slow tail", explanation), result, true);
            return;
        }
    }
}
