/* A run, or a journal: a row for each strategy or class. */
#include "reports/kinds/kind.h"

static void decode(struct decoder *decoder, struct result *result) {
    require_items(decoder, result->json, "strategies");
    decode_rows(decoder, result->json, &result->rows, &result->expectations);
    FOR_EACH (row, result->rows) {
        text_add(lines_add(&result->names), row->name);
    }
}

static void add_csv(struct text *out, const struct result *result) {
    csv_add_row(out, NULL);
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
    .add_charts = {chart_overview, chart_tail, chart_comparison, chart_latency, chart_timelines},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"comparison", "latency", "timeline-1"},
};
