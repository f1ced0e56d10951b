/* A log over time: what was sent and refused, and under it the refusals that a replay gives. */
#include "reports/charts/chart.h"

#include "common/memory.h"

#include <math.h>

enum { PANEL_PX = 190, MOST_STEPS = 120 };

#define JOB_COLOUR "#9ecae9"
#define RETRY_COLOUR "#0072B2"
#define REFUSED_COLOUR "#D55E00"
#define REAL_COLOUR "#f2b48a"
#define FAILED_COLOUR "#555555"
#define REPLAY_COLOUR "#000000"

struct extent {
    double end_s;
    double most_sent;
    double most_refused;
};

/* Columns 1 and 2 are a step's start and end; the series follow from 3. */
static struct extent add_data(struct chart *chart, const struct explained_log *log, size_t merged) {
    struct extent extent = {0};
    text_add(&chart->csv, "from_s,until_s");
    for (size_t i = 0; i < LOG_SERIES; i++) {
        text_printf(&chart->csv, ",%s", LOG_SERIES_KEYS[i]);
    }
    text_add(&chart->csv, "\n");
    for (size_t first = 0; first < log->series[LOG_JOBS].count; first += merged) {
        double row[2 + LOG_SERIES] = {extent.end_s, (double)(first + merged) * log->bin_s};
        double *counts = row + 2;
        for (size_t i = 0; i < LOG_SERIES; i++) {
            counts[i] = log->series[i].count ? 0 : NAN;
            for (size_t bin = first; bin < first + merged && bin < log->series[i].count; bin++) {
                counts[i] += fmin(fmax(log->series[i].items[bin], 0), 1e15);
            }
        }
        chart_add_row(chart, NULL, row, COUNT_OF(row));
        extent.end_s = row[1];
        extent.most_sent = fmax(extent.most_sent, counts[LOG_JOBS] + counts[LOG_RETRIES]);
        extent.most_refused =
            fmax(extent.most_refused, fmax(counts[LOG_REFUSED], counts[LOG_REPRODUCED]));
    }
    return extent;
}

static void start_plot(struct chart *chart, const char *heading, double end_s, double top) {
    struct box box = chart_add_axes(chart, 1, PANEL_PX, 0, heading);
    chart_plot_over_time(chart, box, end_s, "into the log", 1.1 * top, NAN);
}

#define AS_BARS ":(($2-$1)/unit_s) with boxes"
#define AS_LINE " with histeps linewidth 1.5"

/* `height` is an expression in the data's columns. Later bars cover earlier ones. */
static void add_series(struct chart *chart, const char *height, const char *style,
                       const char *colour) {
    text_printf(&chart->commands,
                ", \\\n  $data using (($1+$2)/2/unit_s):(%s)%s linecolor rgb '%s'", height, style,
                colour);
}

static void add_demand(struct chart *chart, const cJSON *happened, struct extent extent) {
    bool knows_retries = is_true_at(happened, "knows_retries");
    chart_add_key(chart, knows_retries ? "new jobs" : "requests", JOB_COLOUR, MARK_SQUARE);
    if (knows_retries) {
        chart_add_key(chart, "retries, on top", RETRY_COLOUR, MARK_SQUARE);
    }
    chart_add_key(chart, "refused (line)", REFUSED_COLOUR, MARK_SQUARE);
    if (number_at(happened, "failed") > 0) {
        chart_add_key(chart, "other failures (line)", FAILED_COLOUR, MARK_SQUARE);
    }
    start_plot(chart, "Requests sent", extent.end_s, extent.most_sent);
    add_series(chart, "$3+$4", AS_BARS, RETRY_COLOUR);
    add_series(chart, "$3", AS_BARS, JOB_COLOUR);
    if (number_at(happened, "failed") > 0) {
        add_series(chart, "$6", AS_LINE, FAILED_COLOUR);
    }
    add_series(chart, "$5", AS_LINE, REFUSED_COLOUR);
    chart_end_panel(chart);
}

static void add_replay(struct chart *chart, struct extent extent) {
    chart_add_key(chart, "in the log", REAL_COLOUR, MARK_SQUARE);
    chart_add_key(chart, "replayed through the fitted limiter (line)", REPLAY_COLOUR, MARK_SQUARE);
    start_plot(chart, "Refusals, real and reproduced", extent.end_s, extent.most_refused);
    add_series(chart, "$5", AS_BARS, REAL_COLOUR);
    add_series(chart, "$7", AS_LINE, REPLAY_COLOUR);
    chart_end_panel(chart);
}

void chart_log(struct charts *charts, const struct result *result) {
    const struct explained_log *log = result->details;
    size_t merged = (log->series[LOG_JOBS].count + MOST_STEPS - 1) / MOST_STEPS;
    if (!merged || !(log->bin_s >= 1e-6 && log->bin_s < 1e15)) {
        return;
    }
    struct text explanation = {0};
    text_printf(&explanation, "Each step counts the requests of %s s.",
                figure_exact(log->bin_s * (double)merged).text);
    struct chart *chart =
        charts_add(charts, "explain-timeline", "The log over time", explanation.data);
    text_free(&explanation);
    struct extent extent = add_data(chart, log, merged);
    add_demand(chart, json_get(result->json, "happened"), extent);
    if (log->series[LOG_REPRODUCED].count) {
        add_replay(chart, extent);
    }
}
