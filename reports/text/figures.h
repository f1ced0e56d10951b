/* Numbers for people. Rounding never turns "nearly all" into all or "a few" into none, and a null
 * figure (NaN) is "-". No figure is wider than 11 columns. */
#pragma once

#include "common/json.h"
#include "sim/scenario/figures.h"

/* Returned by value, so that `figure_count(n).text` can be an argument of printf. */
struct figure {
    char text[32];
};

struct figure figure_percent(double fraction);
struct figure figure_points(double fraction); /* A gap between percentages, without the sign. */
struct figure figure_count(double count);
struct figure figure_seconds(double seconds);
struct figure figure_ratio(double ratio);
struct figure figure_rate(double rate); /* Three digits, or all the whole ones. */
struct figure figure_money(double amount);
struct figure figure_signed_percent(double fraction); /* May be below 0 or above 100%. */

/* A setting, which is shown in full, however wide: "1,500,000", "0.25". */
struct figure figure_exact(double value);

typedef struct figure figure_writer(double value);
figure_writer *figure_format(const struct figure_spec *spec);

/* NO_FIGURE unless `path` is that of a figure which sentences can name. */
enum figure_id figure_named(const char *path);

/* "s" unless `count` is 1. */
const char *plural(double count);
