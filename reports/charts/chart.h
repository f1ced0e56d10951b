/* What all charts share. A chart is laid out from the top down, in pixels, so that type keeps its
 * size at any width and with any number of strategies. */
#pragma once

#include "reports/result/details.h"

enum {
    CHART_WIDE_PX = 1000,
    CHART_NARROW_PX = 400, /* For a phone. */
    CHART_MARGIN_PX = 12,
    CHART_LINE_PX = 19,
    CHART_COLUMN_PX = 8, /* A generous mean width of a character. */
    CHART_LABEL_COLUMNS = 32,
};

#define CHART_GREY "textcolor rgb '#555555'"

/* Begins every script. */
#define CHART_SIGNATURE "# Written by retrylab."

struct chart {
    char stem[48]; /* The file name without its ending. */
    struct text title;
    const struct roster *roster; /* Only while it is being made. */
    bool is_detail;              /* One of many, which a page folds away. */
    int width_px;
    int height_px;  /* So far. */
    int key_end_px; /* Of the line of the key that is being filled, or 0. */
    struct text csv;
    struct text numbers;  /* The rows of `csv` without names, which `commands` read as $data. */
    struct text commands; /* Run inside a multiplot. */
    struct text svg;      /* Empty until drawn. */
    struct text png;
};

struct charts {
    const struct result *result;
    struct roster roster;
    int width_px;
    struct chart **items;
    size_t count;
    size_t capacity;
};

struct box {
    int left_px;
    int top_px;
    int width_px;
    int height_px;
};

/* How a chart's panels are arranged. */
struct tiling {
    int columns; /* In a wide chart; a narrow one has one. */
    int height_px;
    int left_px;  /* Room beside each panel, for its axis. */
    int below_px; /* The same under it. */
};

void charts_free(struct charts *charts);

/* Starts a chart with its title, how to read it, and where its figures are from. */
struct chart *charts_add(struct charts *charts, const char *stem, const char *title,
                         const char *explanation);

bool chart_is_narrow(const struct chart *chart);

/* Adds a row to the data. `name` may be NULL; otherwise it is the CSV's first column. */
void chart_add_row(struct chart *chart, const char *name, const double *numbers, size_t count);

/* Text for the next plot. `style` is gnuplot's, such as "right". */
void chart_add_label(struct chart *chart, const char *words, int x_px, int y_px, const char *style);

/* The same, cut to `columns`. */
void chart_add_short_label(struct chart *chart, const char *words, size_t columns, int x_px,
                           int y_px, const char *style);

/* Adds an entry to the key, which fills lines above the next panel. `mark` is a point type. */
void chart_add_key(struct chart *chart, const char *words, const char *colour, int mark);

/* The same for each of the first `count` strategies. */
void chart_add_strategy_keys(struct chart *chart, size_t count);

/* A filled point type for strategy `index`, whose hollow twin is one less. Shapes repeat at
 * another pace than colours, so that rows which share a colour still differ. */
int chart_mark(size_t index);
enum { MARK_SQUARE = 5, MARK_RING = 6, MARK_DOT = 7 };

/* Places the next plot. Call it for each `place` from 0 up. */
struct box chart_add_panel(struct chart *chart, struct tiling tiling, size_t place,
                           const char *heading);

/* The same, with room for the usual axes. */
struct box chart_add_axes(struct chart *chart, int columns, int height_px, size_t place,
                          const char *heading);

/* Ends the `plot` command of a panel. */
void chart_end_panel(struct chart *chart);

/* A script that needs no other file. */
void chart_script(const struct chart *chart, struct text *script);

enum gnuplot_outcome { GNUPLOT_DREW, GNUPLOT_MISSING, GNUPLOT_FAILED };

/* Runs gnuplot on the script, to fill `png` or `svg`. No shell is involved. */
enum gnuplot_outcome chart_draw(struct chart *chart, bool as_png, struct error *error);

/* Adds any text as a gnuplot string that can neither run a command nor break the SVG. */
void gnuplot_add_string(struct text *script, const char *string);

/* The values that an axis must hold. Start from `{0}`. Its ticks will be short, round and few
 * enough for its panel. */
struct span {
    size_t count;
    double least;
    double most;
};

struct scale {
    double from;
    double to;
    bool logarithmic;
    bool percent; /* Of fractions. */
};

/* Ignores NaN, and what no figure can be. */
void span_add(struct span *span, double value);

/* Each leaves a little room around the span. */
struct scale scale_around(struct span span, bool logarithmic);
struct scale scale_of_rates(struct span span);

/* From 0, or logarithmic if the span is too wide for that. */
struct scale scale_of_amounts(struct span span);

void chart_set_x(struct chart *chart, struct box box, struct scale scale, const char *title);
void chart_set_y(struct chart *chart, struct box box, struct scale scale);

/* Sets x from 0, in seconds, minutes or hours, with `origin` after the unit's name, and y up to
 * `top`, with a line at `limit` unless that is NaN. Then starts the `plot` command, which has
 * `unit_s`. */
void chart_plot_over_time(struct chart *chart, struct box box, double end_s, const char *origin,
                          double top, double limit);

/* An axis with `values` at 1, 2, 3 and so on, naming as many as fit in `room_px`. `axis` is 'x' or
 * 'y'. */
void chart_set_categories(struct chart *chart, char axis, const cJSON *values, int room_px);

void chart_add_x_title(struct chart *chart, struct box box, const char *title);

/* The room that these axes take, for a `struct tiling`. */
enum { Y_AXIS_PX = 66, X_AXIS_PX = 54, CATEGORY_COLUMNS = 12 };

/* A panel with one named, horizontal bar a strategy. */
struct bars {
    struct box box;
    double longest;
};

/* `longest` is the value that the longest bar stands for. */
struct bars bars_start(struct chart *chart, int columns, size_t place, const char *heading,
                       double longest);

/* Writes `words` after bar `index`, which ends at `reach`. */
void bars_add_value(struct chart *chart, const struct bars *bars, size_t index, double reach,
                    const char *words);

/* Starts the `plot` command. Data column 1 is the strategy's number. */
void bars_plot(struct chart *chart, size_t value_column);

/* The charts of each kind of result. None is added if the result lacks what it shows. */
void chart_comparison(struct charts *charts, const struct result *result);
void chart_latency(struct charts *charts, const struct result *result);
void chart_timelines(struct charts *charts, const struct result *result);

/* Every row's timeline on the same axes, split by endpoint. Only with a queue or endpoints. */
void chart_overview(struct charts *charts, const struct result *result);

/* The slowest jobs, which the latency chart flattens. Only with hedges. */
void chart_tail(struct charts *charts, const struct result *result);

void chart_curves(struct charts *charts, const struct result *result);
void chart_heat_maps(struct charts *charts, const struct result *result);
void chart_plan_values(struct charts *charts, const struct result *result);
void chart_plan_search(struct charts *charts, const struct result *result);
void chart_front(struct charts *charts, const struct result *result);
void chart_requests(struct charts *charts, const struct result *result);
void chart_log(struct charts *charts, const struct result *result);
