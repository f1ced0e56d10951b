/* A panel with one named, horizontal bar a strategy. */
#pragma once

#include "reports/charts/chart.h"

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
