/* A run, or a journal: a row for each strategy or class. */
#include "reports/kinds/kind.h"

#include "reports/charts/charts.h"
#include "reports/content/content.h"

static void decode(struct decoder *decoder, struct result *result) {
    require_items(decoder, result->json, "strategies");
    decode_rows(decoder, result->json, &result->rows, &result->expectations);
}

static void add_charts(struct charts *charts, const struct result *result) {
    chart_overview(charts, result);
    chart_tail(charts, result);
    chart_comparison(charts, result);
    chart_latency(charts, result);
    chart_timelines(charts, result);
}

static void add_csv(struct text *out, const struct result *result) {
    csv_add_row_heading(out);
    FOR_EACH (row, result->rows) {
        csv_add_row(out, row);
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    junit_add_expectations(junit, result->rows, result->expectations, NULL);
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    COMPARE_LISTS(comparison, old->rows, new->rows, compare_rows);
}

const struct kind run_kind = {
    .command = "run",
    .decode = decode,
    .add_sections = add_run,
    .add_charts = add_charts,
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"comparison", "latency", "timeline-1"},
};
