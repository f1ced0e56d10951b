/* A sweep of two keys: a chart a figure, with a map for each strategy on one shared scale. */
#include "reports/charts/charts.h"

#include "common/memory.h"
#include "reports/charts/scale.h"
#include "reports/result/sweep.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PANEL_PX = 200, NUMBERED_CELL_PX = 52 };

/* In all maps of one figure, to keep the page small. */
enum { MOST_CELLS = 2000 };

/* From best to worst. Lightness alone carries the order, so it survives any colour blindness. */
static const char *const SHADES[] = {"#fcf4c8", "#f3b778", "#d96f68", "#933a78", "#38195c"};

struct maps {
    const struct result *result;
    const struct swept *sweep;
    struct swept_axis across;
    struct swept_axis up;
    struct roster roster;
    size_t drawn;   /* How many of the strategies. */
    size_t columns; /* Of cells, each of which may cover several points. */
    size_t rows;
    size_t *cell_of_point;
    enum figure_id id;
    const struct figure_spec *measure;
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

static void add_key(struct chart *chart, const struct maps *maps) {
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
        chart_add_key(chart, figure_format(maps->measure)(value).text, SHADES[i], MARK_SQUARE);
    }
}

/* How many of an axis's values lie before this one of its cells. */
static double values_before(const struct swept_axis *axis, size_t cell, size_t cells) {
    return ceil((double)(cell * axis->count) / (double)cells);
}

static void add_data(struct chart *chart, const struct maps *maps) {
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
    text_printf(&chart->csv, "name,number,column,row,%s,shade,columns,rows\n", maps->measure->path);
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
            chart_add_row(chart, lines_at(&maps->roster.names, i), numbers, COUNT_OF(numbers));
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
        chart_add_label(chart, figure_format(maps->measure)(value).text,
                        box.left_px +
                            (int)(((double)axis_place(&maps->across, point) + 0.5) * width_px),
                        box.top_px + box.height_px -
                            (int)(((double)axis_place(&maps->up, point) + 0.5) * height_px),
                        shade_of(maps, value) > 0.6 ? "center font ',12' textcolor rgb '#ffffff'"
                                                    : "center font ',12'");
    }
}

static void add_panel(struct chart *chart, const struct maps *maps, size_t index) {
    struct tiling tiling = {
        2, PANEL_PX, maps->up.numeric ? Y_AXIS_PX + 16 : 40 + CATEGORY_COLUMNS * CHART_COLUMN_PX,
        X_AXIS_PX};
    struct box box = chart_add_panel(chart, tiling, index, lines_at(&maps->roster.labels, index));
    chart_add_short_label(chart, maps->up.key, (PANEL_PX + CHART_LINE_PX) / CHART_COLUMN_PX,
                          box.left_px - tiling.left_px + 18, box.top_px + PANEL_PX / 2,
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
    snprintf(stem, sizeof stem, "heat-map-%s", maps.measure->brief);
    text_printf(&explanation, "Darker is worse, on one %sscale for all. A white cell has no value.",
                is_wide ? "logarithmic " : "");
    if (maps.columns * maps.rows < maps.across.count * maps.up.count) {
        text_add(&explanation,
                 " A cell shows the worst of the points that it covers; results.csv has all.");
    }
    sweep_charted(&maps.roster, &explanation);
    struct chart *chart =
        charts_add(charts, stem, maps.measure->heading, explanation.data, maps.result);
    chart->is_detail =
        maps.id != FIGURE_SUCCESS_RATE && maps.id != FIGURE_LATENCY_P99 && maps.id != FIGURE_COST;
    add_data(chart, &maps);
    add_key(chart, &maps);
    for (size_t i = 0; i < maps.drawn; i++) {
        add_panel(chart, &maps, i);
    }
    text_free(&explanation);
}

static void lay_out_cells(struct maps *maps) {
    maps->drawn =
        maps->roster.count < MOST_CHARTED_STRATEGIES ? maps->roster.count : MOST_CHARTED_STRATEGIES;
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
    struct maps maps = {.result = result,
                        .sweep = sweep,
                        .across = sweep->axes.items[0],
                        .up = sweep->axes.items[1],
                        .roster = sweep_roster(sweep, CHART_LABEL_COLUMNS)};
    lay_out_cells(&maps);
    for (size_t i = 0; maps.drawn && i < COUNT_OF(ORDER) - !sweep->has_cost; i++) {
        maps.id = ORDER[i];
        maps.measure = &figure_specs[ORDER[i]];
        add_chart(charts, maps);
    }
    free(maps.cell_of_point);
    roster_free(&maps.roster);
}
