/* The axes of a panel, and panels of bars. */
#include "reports/charts/chart.h"

#include <math.h>
#include <stdio.h>

/* A wider span gets a logarithmic axis, which is harder to read but keeps small values apart. */
#define WIDEST_LINEAR_RATIO 30.0
#define SMALLEST_LOGARITHMIC 1e-9
#define LARGEST_VALUE 1e100
#define HIGHEST_AXIS 1e300

enum { X_TICK_PX = 55, Y_TICK_PX = 34, CORNER_PX = 17, MINUTE_S = 60, HOUR_S = 3600 };

void span_add(struct span *span, double value) {
    if (value >= 0 && value < LARGEST_VALUE) {
        span->least = span->count ? fmin(span->least, value) : value;
        span->most = fmax(span->most, value);
        span->count++;
    }
}

struct scale scale_around(struct span span, bool logarithmic) {
    if (logarithmic && span.least >= SMALLEST_LOGARITHMIC) {
        double factor = fmax(pow(span.most / span.least, 0.04), 1.05);
        return (struct scale){
            .from = span.least / factor, .to = span.most * factor, .logarithmic = true};
    }
    double width = span.most - span.least;
    double room = 0.04 * (width > 1e-9 * fmax(span.most, 1) ? width : fmax(span.most, 1));
    return (struct scale){.from = span.least - room, .to = span.most + room};
}

struct scale scale_of_rates(struct span span) {
    double least = span.count && span.least < 0.999 ? span.least : 0.99;
    struct scale scale =
        scale_around((struct span){.least = least < 0.5 ? 0 : least, .most = 1}, false);
    scale.percent = true;
    return scale;
}

struct scale scale_of_amounts(struct span span) {
    if (span.least >= SMALLEST_LOGARITHMIC && span.most > WIDEST_LINEAR_RATIO * span.least) {
        return scale_around(span, true);
    }
    return scale_around((struct span){.most = span.most > SMALLEST_LOGARITHMIC ? span.most : 1},
                        false);
}

/* "250", "1.5k", "2M" */
static struct figure figure_tick(double value) {
    struct figure figure;
    double unit = value >= 1e6 ? 1e6 : value >= 1e4 ? 1e3 : 1;
    const char *suffix = unit == 1e6 ? "M" : unit == 1e3 ? "k" : "";
    snprintf(figure.text, sizeof figure.text, "%.5g%s", value / unit, suffix);
    return figure;
}

static void add_tick(struct chart *chart, struct scale scale, double value) {
    if (value >= fmax(scale.from, 0) && value <= scale.to && !(scale.percent && value > 1.000001)) {
        text_printf(&chart->commands, "%s'%s%s' %.12e",
                    ends_with(chart->commands.data, "(") ? "" : ", ",
                    figure_tick(scale.percent ? 100 * value : value).text,
                    scale.percent ? "%%" : "", value);
    }
}

static void add_linear_ticks(struct chart *chart, struct scale scale, int most_ticks) {
    double rough = (scale.to - scale.from) / most_ticks;
    double decade = pow(10, floor(log10(rough)));
    double step = decade * (rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
    for (int i = 0; i <= most_ticks + 1; i++) {
        add_tick(chart, scale, (floor(scale.from / step) + i) * step);
    }
}

static void add_logarithmic_ticks(struct chart *chart, struct scale scale, int most_ticks) {
    double decades = log10(scale.to / scale.from);
    int stride = (int)ceil(decades / most_ticks);
    for (int power = (int)floor(log10(scale.from)); power <= log10(scale.to); power += stride) {
        add_tick(chart, scale, pow(10, power));
        if (3 * decades <= most_ticks) {
            add_tick(chart, scale, 2 * pow(10, power));
            add_tick(chart, scale, 5 * pow(10, power));
        } else if (2 * decades <= most_ticks) {
            add_tick(chart, scale, 3 * pow(10, power));
        }
    }
}

static void set_axis(struct chart *chart, char axis, struct scale scale, int most_ticks) {
    text_printf(&chart->commands, "unset logscale %c; set %crange [%.12e:%.12e]\n", axis, axis,
                scale.from, scale.to);
    if (scale.logarithmic) {
        text_printf(&chart->commands, "set logscale %c\n", axis);
    }
    text_printf(&chart->commands,
                "set grid %ctics linetype 1 linecolor rgb '#e4e4e4'\nset %ctics (", axis, axis);
    bool by_decades = scale.logarithmic && scale.to > 8 * scale.from;
    (by_decades ? add_logarithmic_ticks : add_linear_ticks)(chart, scale, larger(3, most_ticks));
    text_add(&chart->commands, ")\n");
}

void chart_add_x_title(struct chart *chart, struct box box, const char *title) {
    chart_add_short_label(chart, title, (size_t)(box.width_px + Y_AXIS_PX) / CHART_COLUMN_PX,
                          box.left_px + box.width_px / 2,
                          box.top_px + box.height_px + X_AXIS_PX - 12, "center " CHART_GREY);
}

void chart_set_x(struct chart *chart, struct box box, struct scale scale, const char *title) {
    struct text words = {0};
    set_axis(chart, 'x', scale, box.width_px / X_TICK_PX);
    text_printf(&words, "%s%s", title, scale.logarithmic ? " (log scale)" : "");
    chart_add_x_title(chart, box, words.data);
    text_free(&words);
}

void chart_set_y(struct chart *chart, struct box box, struct scale scale) {
    set_axis(chart, 'y', scale, box.height_px / Y_TICK_PX);
    if (scale.logarithmic) {
        chart_add_label(chart, "log scale", box.left_px + box.width_px, box.top_px - CORNER_PX,
                        "right " CHART_GREY);
    }
}

void chart_plot_over_time(struct chart *chart, struct box box, double end_s, const char *origin,
                          double top, double limit) {
    double unit_s = end_s > 10 * HOUR_S ? HOUR_S : end_s > 10 * MINUTE_S ? MINUTE_S : 1;
    const char *unit = unit_s == 1 ? "seconds" : unit_s == MINUTE_S ? "minutes" : "hours";
    char words[64];
    snprintf(words, sizeof words, "%s %s", unit, origin);
    chart_set_x(chart, box, (struct scale){.to = end_s / unit_s}, words);
    chart_set_y(chart, box, (struct scale){.to = fmin(fmax(top, 1), HIGHEST_AXIS)});
    if (!isnan(limit)) {
        snprintf(words, sizeof words, "- - limit %s", figure_count(limit).text);
        chart_add_label(chart, words, box.left_px + box.width_px, box.top_px - CORNER_PX, "right");
        text_printf(&chart->commands,
                    "set arrow from graph 0, first %e to graph 1, first %e nohead front "
                    "dashtype 2 linewidth 2 linecolor rgb '#000000'\n",
                    limit, limit);
    }
    text_printf(&chart->commands, "unit_s = %.1f; set style fill solid noborder\nplot NaN", unit_s);
}

void chart_set_categories(struct chart *chart, char axis, const cJSON *values, int room_px) {
    struct strings labels = {0};
    int count = cJSON_GetArraySize(values);
    int columns = axis == 'x' && count ? room_px / count / CHART_COLUMN_PX : 0;
    JSON_EACH (value, values) {
        struct text words = {0};
        if (cJSON_IsNumber(value)) {
            text_add(&words, figure_tick(value->valuedouble).text);
        } else {
            describe_value(value, &words);
        }
        struct text label = {0};
        add_shortened(&label, text_string(&words), (size_t)fmax(columns, CATEGORY_COLUMNS));
        strings_add(&labels, "%s", text_string(&label));
        text_free(&label);
        text_free(&words);
    }
    int label_px = axis == 'x' ? (int)widest_columns(&labels) * CHART_COLUMN_PX + 6 : CHART_LINE_PX;
    size_t stride = (size_t)fmax(1, ceil((double)count * label_px / room_px));
    text_printf(&chart->commands,
                "unset logscale %c; set %crange [0.5:%d.5]; set grid no%ctics\nset %ctics (", axis,
                axis, count ? count : 1, axis, axis);
    for (size_t i = 0; i < labels.count; i += stride) {
        text_add(&chart->commands, i ? ", " : "");
        struct text format = {0}; /* as which gnuplot takes a tick's text */
        add_escaped(&format, labels.items[i], "%", (const char *[]){"%%"});
        gnuplot_add_string(&chart->commands, text_string(&format));
        text_free(&format);
        text_printf(&chart->commands, " %zu", i + 1);
    }
    text_add(&chart->commands, ")\n");
    strings_free(&labels);
}

enum { ROW_PX = 26, VALUE_ROOM_PX = 66 };

static int row_middle_px(struct box box, size_t index) {
    return box.top_px + (int)index * ROW_PX + ROW_PX / 2;
}

struct bars bars_start(struct chart *chart, int columns, size_t place, const char *heading,
                       double longest) {
    const struct roster *roster = chart->roster;
    size_t name_columns = (size_t)fmin((double)widest_columns(&roster->labels),
                                       chart_is_narrow(chart) ? 22 : CHART_LABEL_COLUMNS);
    struct tiling tiling = {.columns = columns,
                            .height_px = (int)fmax((double)roster->labels.count, 1) * ROW_PX,
                            .left_px = 2 * CHART_MARGIN_PX + (int)name_columns * CHART_COLUMN_PX,
                            .below_px = CHART_MARGIN_PX};
    struct bars bars = {chart_add_panel(chart, tiling, place, heading),
                        longest > 1e-9 ? longest : 1};
    for (size_t i = 0; i < roster->labels.count; i++) {
        chart_add_short_label(chart, roster->labels.items[i], name_columns, bars.box.left_px - 8,
                              row_middle_px(bars.box, i), "right");
    }
    text_printf(&chart->commands,
                "unset tics; set border 2; set yrange [%d.5:0.5]; set xrange [0:%e]\n",
                tiling.height_px / ROW_PX,
                bars.longest * bars.box.width_px / (bars.box.width_px - VALUE_ROOM_PX));
    return bars;
}

void bars_add_value(struct chart *chart, const struct bars *bars, size_t index, double reach,
                    const char *words) {
    double share = fmin(fmax(reach / bars->longest, 0), 1);
    chart_add_label(chart, words,
                    bars->box.left_px + 9 + (int)(share * (bars->box.width_px - VALUE_ROOM_PX)),
                    row_middle_px(bars->box, index), "left");
}

void bars_plot(struct chart *chart, size_t value_column) {
    text_printf(&chart->commands,
                "plot NaN, $data using (0):1:(0):%zu:($1-0.33):($1+0.33):(colour($1)) "
                "with boxxyerror fillstyle solid noborder linecolor rgb variable",
                value_column);
}
