/* A sweep of one key: a panel a figure, and a curve with its interval for each strategy. */
#include "reports/charts/charts.h"

#include "common/memory.h"
#include "reports/charts/scale.h"
#include "reports/result/sweep.h"

#include <math.h>
#include <stdlib.h>

/* The data: the strategy's number, x, then the mean and ci95 of each measure. */
enum { FIRST_MEAN_COLUMN = 3, PANEL_PX = 220, MOST_MARKED_POINTS = 30 };

/* Of all curves together, to keep the page small. A category has a mark and whiskers. */
enum { MOST_POINTS_ON_LINES = 2400, MOST_CATEGORY_MARKS = 320 };

struct stop {
    double x; /* The value, or the place of a category, from 1. */
    const struct point *point;
};

struct curves {
    const struct swept *sweep;
    bool several_runs;
    struct swept_axis axis;
    struct roster roster;
    struct stop *stops;
    size_t stop_count;
    size_t drawn; /* How many of the strategies. */
    enum figure_id panels[FIGURE_REPLIES];
    size_t panel_count;
};

static int by_x(const void *first, const void *second) {
    double gap = ((const struct stop *)first)->x - ((const struct stop *)second)->x;
    return (gap > 0) - (gap < 0);
}

static void read_stops(struct curves *curves) {
    curves->stops = allocate(curves->sweep->points.count, sizeof *curves->stops);
    FOR_EACH (point, curves->sweep->points) {
        double x = curves->axis.numeric ? cJSON_GetNumberValue(point_value(point, &curves->axis))
                                        : (double)axis_place(&curves->axis, point) + 1;
        curves->stops[curves->stop_count++] = (struct stop){x, point};
    }
    qsort(curves->stops, curves->stop_count, sizeof *curves->stops, by_x);
}

static bool is_knee(const struct swept *sweep, double x) {
    bool any = false;
    FOR_EACH (knee, sweep->knees) {
        any = any || knee->value == x;
    }
    return any;
}

/* Keeps evenly spread stops, the last, and the knees. */
static void thin_stops(struct curves *curves, struct text *explanation) {
    size_t count = curves->stop_count;
    size_t most =
        (curves->axis.numeric ? MOST_POINTS_ON_LINES : MOST_CATEGORY_MARKS) / curves->drawn;
    size_t stride = (count + most - 1) / most;
    curves->stop_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i % stride == 0 || i == count - 1 || is_knee(curves->sweep, curves->stops[i].x)) {
            curves->stops[curves->stop_count++] = curves->stops[i];
        }
    }
    if (curves->stop_count < count) {
        text_printf(explanation, " It draws %zu of the %zu points; results.csv has all.",
                    curves->stop_count, count);
    }
}

/* A geometric range has its middle value nearer the geometric mean of its ends. */
static struct scale x_scale(const struct curves *curves) {
    struct span span = {0};
    size_t count = curves->stop_count;
    for (size_t i = 0; i < count; i++) {
        span_add(&span, curves->stops[i].x);
    }
    double middle = (curves->stops[count / 2].x + curves->stops[(count - 1) / 2].x) / 2;
    return scale_around(span, span.most >= 4 * span.least &&
                                  fabs(middle - sqrt(span.least * span.most)) <
                                      fabs(middle - (span.least + span.most) / 2));
}

static void add_data(struct chart *chart, const struct curves *curves) {
    text_printf(&chart->csv, "name,number,%s", curves->axis.numeric ? "value" : "category");
    for (size_t i = 0; i < curves->panel_count; i++) {
        text_printf(&chart->csv, ",%s,ci95.%s", figure_specs[curves->panels[i]].path,
                    figure_specs[curves->panels[i]].path);
    }
    text_add(&chart->csv, "\n");
    for (size_t index = 0; index < curves->drawn; index++) {
        for (size_t stop = 0; stop < curves->stop_count; stop++) {
            const struct result_row *row = row_at(curves->stops[stop].point->rows, index);
            double numbers[2 + 2 * FIGURE_REPLIES] = {(double)index + 1, curves->stops[stop].x};
            for (size_t i = 0; i < curves->panel_count; i++) {
                numbers[2 + 2 * i] = row->mean[curves->panels[i]];
                numbers[3 + 2 * i] = row->ci95[curves->panels[i]];
            }
            chart_add_row(chart, lines_at(&curves->roster.names, index), numbers,
                          2 + 2 * curves->panel_count);
        }
    }
}

static struct scale y_scale(const struct curves *curves, size_t panel) {
    struct span span = {0};
    for (size_t stop = 0; stop < curves->stop_count; stop++) {
        for (size_t index = 0; index < curves->drawn; index++) {
            const struct result_row *row = row_at(curves->stops[stop].point->rows, index);
            double mean = row->mean[curves->panels[panel]];
            span_add(&span, mean);
            span_add(&span, mean + row->ci95[curves->panels[panel]]);
        }
    }
    return panel == FIGURE_SUCCESS_RATE ? scale_of_rates(span) : scale_of_amounts(span);
}

static void add_series(struct chart *chart, const struct curves *curves, size_t index,
                       bool is_band) {
    text_printf(&chart->commands, ", \\\n  $data every ::%zu::%zu using ",
                index * curves->stop_count, (index + 1) * curves->stop_count - 1);
    if (!curves->axis.numeric) { /* Side by side, and not joined. */
        double shift = 0.6 * (((double)index + 0.5) / (double)curves->drawn - 0.5);
        text_printf(&chart->commands, "($2%+.3f):(mean(0))%s pointtype %d pointsize 0.7", shift,
                    is_band ? ":(edge(-1)):(edge(1)) with yerrorbars" : " with points",
                    is_band ? -1 : chart_mark(index));
    } else if (is_band) {
        text_add(
            &chart->commands,
            "2:(edge(-1)):(edge(1)) with filledcurves fillstyle transparent solid 0.14 noborder");
    } else { /* Thinner lines lie on thicker ones, so that equal curves all stay in sight. */
        text_printf(&chart->commands,
                    "2:(mean(0)) with linespoints linewidth %.2f pointtype %d pointsize 0.45 "
                    "pointinterval %zu",
                    2.8 - 0.2 * (double)(index % COLOUR_COUNT), chart_mark(index),
                    1 + curves->stop_count / MOST_MARKED_POINTS);
    }
    text_printf(&chart->commands, " linecolor rgb '%s'", strategy_colour(index));
}

static void add_knee(struct chart *chart, const struct curves *curves, size_t index, size_t panel) {
    const struct knee *knee =
        FIND_NAMED(curves->sweep->knees, lines_at(&curves->roster.names, index));
    if (!knee || knee->measure != curves->panels[panel]) {
        return;
    }
    for (size_t stop = 0; stop < curves->stop_count; stop++) {
        if (curves->stops[stop].x == knee->value) {
            size_t row = index * curves->stop_count + stop;
            text_printf(&chart->commands,
                        ", \\\n  $data every ::%zu::%zu using 2:(mean(0)) with points pointtype %d "
                        "pointsize %.2f linewidth 2 linecolor rgb '%s'",
                        row, row, MARK_RING, 1.2 + 0.15 * (double)(index % COLOUR_COUNT),
                        strategy_colour(index));
        }
    }
}

static void add_panel(struct chart *chart, const struct curves *curves, size_t panel) {
    struct box box = chart_add_panel(chart, (struct tiling){2, PANEL_PX, Y_AXIS_PX, X_AXIS_PX},
                                     panel, figure_specs[curves->panels[panel]].heading);
    struct scale scale = y_scale(curves, panel);
    chart_set_y(chart, box, scale);
    if (curves->axis.numeric) {
        chart_set_x(chart, box, x_scale(curves), curves->axis.key);
    } else {
        chart_set_categories(chart, 'x', curves->axis.values, box.width_px);
        chart_add_x_title(chart, box, curves->axis.key);
    }
    text_printf(&chart->commands, "figure = %zu; least = %e; most = %e\nplot NaN",
                FIRST_MEAN_COLUMN + 2 * panel, fmax(scale.from, 0), scale.percent ? 1 : scale.to);
    for (size_t i = 0; curves->several_runs && i < curves->drawn; i++) {
        add_series(chart, curves, i, true);
    }
    for (size_t i = 0; i < curves->drawn; i++) {
        add_series(chart, curves, i, false);
        add_knee(chart, curves, i, panel);
    }
    chart_end_panel(chart);
}

void chart_curves(struct charts *charts, const struct result *result) {
    const struct swept *sweep = result->details;
    if (sweep->axes.count != 1 || !sweep->points.count) {
        return;
    }
    struct curves curves = {.sweep = sweep,
                            .several_runs = result->runs > 1,
                            .axis = sweep->axes.items[0],
                            .roster = sweep_roster(sweep, CHART_LABEL_COLUMNS),
                            .panels = {FIGURE_SUCCESS_RATE, FIGURE_GOODPUT, FIGURE_LATENCY_P99,
                                       FIGURE_WASTED_CALLS, FIGURE_MAKESPAN},
                            .panel_count = FIGURE_WASTED_CALLS + 1};
    FOR_EACH (knee, sweep->knees) {
        if (knee->measure == FIGURE_MAKESPAN) { /* It gets a panel only to show a knee. */
            curves.panel_count = COUNT_OF(USUAL_FIGURES);
        }
    }
    if (sweep->has_cost) {
        curves.panels[curves.panel_count++] = FIGURE_COST;
    }
    read_stops(&curves);
    struct text title = {0};
    struct text explanation = {0};
    text_printf(&title, "As %s changes", curves.axis.key);
    text_add(&explanation,
             !curves.several_runs ? "A single run, so chance may explain small gaps."
             : curves.axis.numeric
                 ? "Lines are means over the runs, and bands their 95% intervals."
                 : "Marks are means over the runs, and whiskers their 95% intervals.");
    text_add(&explanation,
             sweep->knees.count ? " A ring marks a knee, where a curve bends most." : "");
    curves.drawn = sweep_charted(&curves.roster, &explanation);
    thin_stops(&curves, &explanation);
    struct chart *chart = charts_add(charts, "sweep-curves", title.data, explanation.data, result);
    add_data(chart, &curves);
    text_add(
        &chart->commands,
        "within(y) = y < least ? least : y > most ? most : y\n"
        "mean(unused) = column(figure)\n"
        "edge(side) = within(mean(0) + (valid(figure + 1) ? side * column(figure + 1) : 0))\n");
    for (size_t i = 0; i < curves.drawn; i++) {
        chart_add_key(chart, lines_at(&curves.roster.labels, i), strategy_colour(i), chart_mark(i));
    }
    for (size_t i = 0; i < curves.panel_count; i++) {
        add_panel(chart, &curves, i);
    }
    text_free(&title);
    text_free(&explanation);
    roster_free(&curves.roster);
    free(curves.stops);
}
