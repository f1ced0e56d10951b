/* What all charts share. Places are in pixels from the top left, so that type keeps its size while
 * a chart grows with the number of strategies. */
#ifndef REPORTS_CHART_H
#define REPORTS_CHART_H

#include "reports/roster.h"

enum {
    CHART_WIDTH_PX = 1000,
    CHART_MARGIN_PX = 20,
    CHART_LABEL_COLUMNS = 32,
    CHART_COLUMN_PX = 8, /* A generous mean width of a character. */
    CHART_COLOUR_COUNT = 8,
};

/* Given to gnuplot ahead of a script, this sends the image to stdout instead of its file. */
#define CHART_TO_STDOUT "to_stdout = 1"

struct chart {
    char stem[48]; /* The file name without its ending. */
    int height_px;
    struct text csv;
    struct text numbers;  /* The rows of `csv` without names, which `commands` read as $data. */
    struct text commands; /* Run inside a multiplot. */
};

/* The colour of strategy `index` in every chart, as "#rrggbb". */
const char *chart_colour(size_t index);

/* Adds a row to the data. `name` may be NULL; otherwise it is the CSV's first column. */
void chart_add_row(struct chart *chart, const char *name, const double *numbers, size_t count);

/* Takes the top 75 pixels. `height_px` must be set first, here and below. */
void chart_add_title(struct chart *chart, const char *title, const char *explanation,
                     const cJSON *result);

/* Places the next plot. */
void chart_place_panel(struct chart *chart, int left_px, int top_px, int width_px, int height_px);

/* Text for the next plot. `style` is gnuplot's, such as "right". */
void chart_add_label(struct chart *chart, const char *words, int x_px, int y_px, const char *style);

/* Puts the top left corner of the next plot's key. */
void chart_place_key(struct chart *chart, int x_px, int y_px);

/* A script that needs no other file. */
void chart_script(const struct chart *chart, struct text *script);
void chart_free(struct chart *chart);

/* Each fills a zeroed chart. */
void chart_comparison(struct chart *chart, const cJSON *result, const struct roster *roster);
void chart_latency(struct chart *chart, const cJSON *result, const struct roster *roster);

/* False, with the chart untouched, when the strategy has no timeline. */
bool chart_timeline(struct chart *chart, const cJSON *result, const struct roster *roster,
                    size_t index);

#endif
