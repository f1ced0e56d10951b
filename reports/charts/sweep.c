/* A sweep of one key has a panel a figure, and a curve with its interval for each strategy. A sweep
 * of two has a chart a figure, with a map for each strategy on one shared scale. */
#include "reports/charts/chart.h"

#include "common/memory.h"
#include "common/statistics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* More would be neither legible nor small. */
enum { MOST_STRATEGIES = 16 };

static size_t strategies_drawn(const struct result *result, struct text *explanation) {
    if (result->names.count <= MOST_STRATEGIES) {
        return result->names.count;
    }
    text_printf(explanation, " These are the first %d of %zu strategies.", MOST_STRATEGIES,
                result->names.count);
    return MOST_STRATEGIES;
}

/* The data of curves: the strategy's number, x, then the mean and ci95 of each measure. */
enum { FIRST_MEAN_COLUMN = 3, PANEL_PX = 220, MOST_MARKED_POINTS = 30 };

/* Of all curves together, to keep the page small. A category has a mark and whiskers. */
enum { MOST_POINTS_ON_LINES = 2400, MOST_CATEGORY_MARKS = 320 };

enum { MOST_PANELS = 6 };

struct stop {
    double x; /* The value, or the place of a category, from 1. First, for sorting. */
    const struct point *point;
};

struct curves {
    const struct swept *sweep;
    bool several_runs;
    struct swept_axis axis;
    const struct strings *names;
    struct stop *stops;
    size_t stop_count;
    size_t drawn; /* How many of the strategies. */
    enum figure_id panels[MOST_PANELS];
    size_t panel_count;
};

static void read_stops(struct curves *curves) {
    curves->stops = allocate(curves->sweep->points.count, sizeof *curves->stops);
    FOR_EACH (point, curves->sweep->points) {
        double x = curves->axis.numeric ? cJSON_GetNumberValue(point_value(point, &curves->axis))
                                        : (double)axis_place(&curves->axis, point) + 1;
        curves->stops[curves->stop_count++] = (struct stop){x, point};
    }
    qsort(curves->stops, curves->stop_count, sizeof *curves->stops, compare_doubles);
}

static bool is_knee(const struct swept *sweep, double x) {
    bool any = false;
    JSON_EACH (knee, sweep->knees) {
        any = any || number_at(knee, "value") == x;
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
            chart_add_row(chart, curves->names->items[index], numbers, 2 + 2 * curves->panel_count);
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
    return curves->panels[panel] == FIGURE_SUCCESS_RATE ? scale_of_rates(span)
                                                        : scale_of_amounts(span);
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
    const cJSON *knee = json_find(curves->sweep->knees, "strategy", curves->names->items[index]);
    if (!knee || figure_named(json_string(knee, "figure", NULL)) != curves->panels[panel]) {
        return;
    }
    for (size_t stop = 0; stop < curves->stop_count; stop++) {
        if (curves->stops[stop].x == number_at(knee, "value")) {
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
    struct box box =
        chart_add_axes(chart, 2, PANEL_PX, panel, figure_specs[curves->panels[panel]].heading);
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
    struct curves curves = {
        .sweep = sweep,
        .several_runs = result->runs > 1,
        .axis = sweep->axes.items[0],
        .names = &result->names,
        .panels = {FIGURE_SUCCESS_RATE, FIGURE_GOODPUT, FIGURE_LATENCY_P99, FIGURE_WASTED_CALLS},
        .panel_count = 4};
    if (json_find(sweep->knees, "figure", "makespan_s")) { /* a panel only to show a knee */
        curves.panels[curves.panel_count++] = FIGURE_MAKESPAN;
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
    text_add(&explanation, cJSON_GetArraySize(sweep->knees)
                               ? " A ring marks a knee, where a curve bends most."
                               : "");
    curves.drawn = strategies_drawn(result, &explanation);
    thin_stops(&curves, &explanation);
    struct chart *chart = charts_add(charts, "sweep-curves", title.data, explanation.data);
    add_data(chart, &curves);
    text_add(
        &chart->commands,
        "within(y) = y < least ? least : y > most ? most : y\n"
        "mean(unused) = column(figure)\n"
        "edge(side) = within(mean(0) + (valid(figure + 1) ? side * column(figure + 1) : 0))\n");
    chart_add_strategy_keys(chart, curves.drawn);
    for (size_t i = 0; i < curves.panel_count; i++) {
        add_panel(chart, &curves, i);
    }
    text_free(&title);
    text_free(&explanation);
    free(curves.stops);
}

enum { MAP_PX = 200, NUMBERED_CELL_PX = 52 };

/* In all maps of one figure, to keep the page small. */
enum { MOST_CELLS = 2000 };

/* From best to worst. Lightness alone carries the order, so it survives any colour blindness. */
static const char *const SHADES[] = {"#fcf4c8", "#f3b778", "#d96f68", "#933a78", "#38195c"};

struct maps {
    const struct swept *sweep;
    struct swept_axis across;
    struct swept_axis up;
    const struct strings *names;
    size_t drawn;   /* How many of the strategies. */
    size_t columns; /* Of cells, each of which may cover several points. */
    size_t rows;
    size_t *cell_of_point;
    enum figure_id id;
    struct span span;
    double log_offset; /* Above 0 for a logarithmic scale, which then holds 0 too. */
};

static double stretched(const struct maps *maps, double value) {
    return maps->log_offset > 0 ? log(value + maps->log_offset) : value;
}

/* From 0 for the best value to 1 for the worst. */
static double shade_of(const struct maps *maps, double value) {
    double least = stretched(maps, maps->span.least);
    double width = stretched(maps, maps->span.most) - least;
    if (!(width > 0)) {
        return isnan(value) ? NAN : 0;
    }
    double share = (stretched(maps, value) - least) / width;
    return figure_is(maps->id, MORE_IS_BETTER) ? 1 - share : share;
}

static void add_shades(struct chart *chart, const struct maps *maps) {
    size_t last = COUNT_OF(SHADES) - 1;
    double least = stretched(maps, maps->span.least);
    double width = stretched(maps, maps->span.most) - least;
    text_add(&chart->commands, "unset colorbox; set cbrange [0:1]\nset palette defined (");
    for (size_t i = 0; i <= last; i++) {
        text_printf(&chart->commands, "%zu '%s'%s", i, SHADES[i], i < last ? ", " : ")\n");
    }
    for (size_t i = 0; i <= (width > 0 ? last : 0); i++) {
        size_t step = figure_is(maps->id, MORE_IS_BETTER) ? last - i : i;
        double value = least + width * (double)step / (double)last;
        value = step == 0              ? maps->span.least
                : step == last         ? maps->span.most
                : maps->log_offset > 0 ? exp(value) - maps->log_offset
                                       : value;
        chart_add_key(chart, figure_of(maps->id, value).text, SHADES[i], MARK_SQUARE);
    }
}

/* How many of an axis's values lie before this one of its cells. */
static double values_before(const struct swept_axis *axis, size_t cell, size_t cells) {
    return ceil((double)(cell * axis->count) / (double)cells);
}

static void add_cells(struct chart *chart, const struct maps *maps) {
    size_t cells = maps->columns * maps->rows;
    double *worst = allocate(cells * maps->drawn, sizeof *worst);
    for (size_t i = 0; i < cells * maps->drawn; i++) {
        worst[i] = NAN;
    }
    for (size_t place = 0; place < maps->sweep->points.count; place++) {
        for (size_t i = 0; maps->cell_of_point[place] < cells && i < maps->drawn; i++) {
            double *cell = &worst[maps->cell_of_point[place] * maps->drawn + i];
            double value = row_at(maps->sweep->points.items[place].rows, i)->mean[maps->id];
            *cell = figure_is(maps->id, MORE_IS_BETTER) ? fmin(*cell, value) : fmax(*cell, value);
        }
    }
    text_printf(&chart->csv, "name,number,column,row,%s,shade,columns,rows\n",
                figure_specs[maps->id].path);
    for (size_t cell = 0; cell < cells; cell++) {
        double left = values_before(&maps->across, cell / maps->rows, maps->columns);
        double right = values_before(&maps->across, cell / maps->rows + 1, maps->columns);
        double bottom = values_before(&maps->up, cell % maps->rows, maps->rows);
        double top = values_before(&maps->up, cell % maps->rows + 1, maps->rows);
        for (size_t i = 0; i < maps->drawn; i++) {
            double value = worst[cell * maps->drawn + i];
            double numbers[] = {(double)i + 1, (left + right + 1) / 2, (bottom + top + 1) / 2,
                                value,         shade_of(maps, value),  right - left,
                                top - bottom};
            chart_add_row(chart, maps->names->items[i], numbers, COUNT_OF(numbers));
        }
    }
    free(worst);
}

static void add_cell_numbers(struct chart *chart, const struct maps *maps, size_t index,
                             struct box box) {
    double width_px = box.width_px / (double)maps->across.count;
    double height_px = box.height_px / (double)maps->up.count;
    if (maps->columns * maps->rows < maps->across.count * maps->up.count ||
        width_px < NUMBERED_CELL_PX || height_px < CHART_LINE_PX) {
        return;
    }
    FOR_EACH (point, maps->sweep->points) {
        double value = row_at(point->rows, index)->mean[maps->id];
        chart_add_label(chart, figure_of(maps->id, value).text,
                        box.left_px +
                            (int)(((double)axis_place(&maps->across, point) + 0.5) * width_px),
                        box.top_px + box.height_px -
                            (int)(((double)axis_place(&maps->up, point) + 0.5) * height_px),
                        shade_of(maps, value) > 0.6 ? "center font ',12' textcolor rgb '#ffffff'"
                                                    : "center font ',12'");
    }
}

static void add_map(struct chart *chart, const struct maps *maps, size_t index) {
    struct tiling tiling = {
        2, MAP_PX, maps->up.numeric ? Y_AXIS_PX + 16 : 40 + CATEGORY_COLUMNS * CHART_COLUMN_PX,
        X_AXIS_PX};
    struct box box = chart_add_panel(chart, tiling, index, chart->roster->labels.items[index]);
    chart_add_short_label(chart, maps->up.key, (MAP_PX + CHART_LINE_PX) / CHART_COLUMN_PX,
                          box.left_px - tiling.left_px + 18, box.top_px + MAP_PX / 2,
                          "center rotate by 90 " CHART_GREY);
    chart_add_x_title(chart, box, maps->across.key);
    chart_set_categories(chart, 'x', maps->across.values, box.width_px);
    chart_set_categories(chart, 'y', maps->up.values, box.height_px);
    add_cell_numbers(chart, maps, index, box);
    text_printf(&chart->commands,
                "plot NaN, $data every %zu::%zu using 2:(valid(5) ? $3 : NaN):($6/2):($7/2):5 with "
                "boxxyerror "
                "fillstyle solid noborder linecolor palette",
                maps->drawn, index);
    chart_end_panel(chart);
}

static void add_chart(struct charts *charts, struct maps maps) {
    FOR_EACH (point, maps.sweep->points) {
        for (size_t i = 0; i < maps.drawn; i++) {
            span_add(&maps.span, row_at(point->rows, i)->mean[maps.id]);
        }
    }
    bool is_wide =
        !figure_is(maps.id, MORE_IS_BETTER) && maps.span.most > 30 * fmax(maps.span.least, 1);
    maps.log_offset = is_wide ? 1 : 0;
    char stem[sizeof charts->items[0]->stem];
    struct text explanation = {0};
    snprintf(stem, sizeof stem, "heat-map-%s", figure_specs[maps.id].brief);
    text_printf(&explanation, "Darker is worse, on one %sscale for all. A white cell has no value.",
                is_wide ? "logarithmic " : "");
    if (maps.columns * maps.rows < maps.across.count * maps.up.count) {
        text_add(&explanation,
                 " A cell shows the worst of the points that it covers; results.csv has all.");
    }
    strategies_drawn(charts->result, &explanation);
    struct chart *chart = charts_add(charts, stem, figure_specs[maps.id].heading, explanation.data);
    chart->is_detail =
        maps.id != FIGURE_SUCCESS_RATE && maps.id != FIGURE_LATENCY_P99 && maps.id != FIGURE_COST;
    add_cells(chart, &maps);
    add_shades(chart, &maps);
    for (size_t i = 0; i < maps.drawn; i++) {
        add_map(chart, &maps, i);
    }
    text_free(&explanation);
}

static void lay_out_cells(struct maps *maps) {
    maps->drawn = (size_t)fmin((double)maps->names->count, MOST_STRATEGIES);
    maps->columns = maps->across.count;
    maps->rows = maps->up.count;
    while (maps->columns * maps->rows * maps->drawn > MOST_CELLS) {
        --*(maps->columns > maps->rows ? &maps->columns : &maps->rows);
    }
    maps->cell_of_point = allocate(maps->sweep->points.count, sizeof *maps->cell_of_point);
    for (size_t i = 0; i < maps->sweep->points.count; i++) {
        const struct point *point = &maps->sweep->points.items[i];
        size_t column = axis_place(&maps->across, point) * maps->columns / maps->across.count;
        size_t row = axis_place(&maps->up, point) * maps->rows / maps->up.count;
        maps->cell_of_point[i] = row < maps->rows ? column * maps->rows + row : SIZE_MAX;
    }
}

void chart_heat_maps(struct charts *charts, const struct result *result) {
    static const enum figure_id ORDER[] = {FIGURE_SUCCESS_RATE, FIGURE_LATENCY_P99, FIGURE_GOODPUT,
                                           FIGURE_WASTED_CALLS, FIGURE_COST};
    const struct swept *sweep = result->details;
    if (sweep->axes.count != 2) {
        return;
    }
    struct maps maps = {.sweep = sweep,
                        .across = sweep->axes.items[0],
                        .up = sweep->axes.items[1],
                        .names = &result->names};
    lay_out_cells(&maps);
    for (size_t i = 0; maps.drawn && i < COUNT_OF(ORDER) - !sweep->has_cost; i++) {
        maps.id = ORDER[i];
        add_chart(charts, maps);
    }
    free(maps.cell_of_point);
}
