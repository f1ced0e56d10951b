/* The axes of a panel, whose ticks are short, round and few enough for it. */
#pragma once

#include "reports/charts/chart.h"
#include "reports/text/figures.h"

/* The values that an axis must hold. Start from `{0}`. */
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

/* From 0, in seconds, minutes or hours, with `origin` after the unit's name. Returns the unit in s.
 */
double chart_set_time_x(struct chart *chart, struct box box, double end_s, const char *origin);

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
struct bars bars_start(struct chart *chart, const struct roster *roster, int columns, size_t place,
                       const char *heading, double longest);

/* Writes `words` after bar `index`, which ends at `reach`. */
void bars_add_value(struct chart *chart, const struct bars *bars, size_t index, double reach,
                    const char *words);

/* Starts the `plot` command. Data column 1 is the strategy's number. */
void bars_plot(struct chart *chart, size_t value_column);
