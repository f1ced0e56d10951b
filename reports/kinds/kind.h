/* All that differs between kinds of result. A new kind is a file here that fills this struct, and a
 * line in registry.c. */
#pragma once

#include "reports/charts/chart.h"
#include "reports/compare/comparison.h"
#include "reports/content/document.h"
#include "reports/render/csv.h"
#include "reports/render/junit.h"

enum { MOST_SURE_CHARTS = 3 };

struct kind {
    const char *command;
    /* Fills `result->details` from `result->json`, and notes any flaw. */
    void (*decode)(struct decoder *decoder, struct result *result);
    void (*add_sections)(struct document *document, const struct result *result);
    void (*add_charts)(struct charts *charts, const struct result *result);
    void (*add_csv)(struct text *out, const struct result *result);
    void (*add_cases)(struct junit *junit, const struct result *result);
    compare_results *compare;
    /* The stems of the charts that it always draws, whose files are checked before the command
     * starts its work. The rest are checked when they are written. */
    const char *sure_charts[MOST_SURE_CHARTS];
};
