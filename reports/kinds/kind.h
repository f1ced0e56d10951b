/* All that differs between kinds of result. A new kind is a file here that fills this struct, and a
 * line in reports.c. */
#pragma once

#include "reports/charts/chart.h"
#include "reports/compare/comparison.h"
#include "reports/content/content.h"
#include "reports/render/render.h"

enum { MOST_CHART_MAKERS = 5, MOST_SURE_CHARTS = 3 };

struct kind {
    const char *command;
    /* Fills `result->details` from `result->json`, and notes any flaw. */
    void (*decode)(struct decoder *decoder, struct result *result);
    void (*add_sections)(struct document *document, const struct result *result);
    void (*add_charts[MOST_CHART_MAKERS])(struct charts *charts, const struct result *result);
    void (*add_csv)(struct text *out, const struct result *result);
    void (*add_cases)(struct junit *junit, const struct result *result);
    compare_results *compare;
    /* The stems of the charts that it always draws, whose files are checked before the command
     * starts its work. The rest are checked when they are written. */
    const char *sure_charts[MOST_SURE_CHARTS];
};

extern const struct kind run_kind, check_kind, sweep_kind, plan_kind, tune_kind, explain_kind;
