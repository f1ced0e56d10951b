#include "reports/tables.h"

#include "common/memory.h"
#include "reports/figures.h"
#include "reports/roster.h"

#include <math.h>

struct column {
    const char *heading;
    const char *path;
    struct figure (*format)(double value);
    const char *prefix;
    bool needs_several_runs;
};

static const struct column FIGURES[] = {
    {"success", "success_rate", figure_percent, "", false},
    {"±95%", "ci95.success_rate", figure_points, "±", true},
    {"worst", "worst.success_rate", figure_percent, "", true},
    {"p50", "latency_s.p50", figure_seconds, "", false},
    {"p95", "latency_s.p95", figure_seconds, "", false},
    {"p99", "latency_s.p99", figure_seconds, "", false},
    {"wasted", "wasted_calls", figure_count, "", false},
    {"amplif.", "amplification", figure_ratio, "", false},
    {"makespan", "makespan_s", figure_seconds, "", false},
    {"/oracle", "makespan_vs_oracle", figure_ratio, "", false}, /* last, so it can be left off */
};

static const struct column INTERVALS[] = {
    {"success", "ci95.success_rate", figure_points, "±", true},
    {"p50", "ci95.latency_s.p50", figure_seconds, "±", true},
    {"p95", "ci95.latency_s.p95", figure_seconds, "±", true},
    {"p99", "ci95.latency_s.p99", figure_seconds, "±", true},
    {"wasted", "ci95.wasted_calls", figure_count, "±", true},
    {"amplif.", "ci95.amplification", figure_ratio, "±", true},
    {"makespan", "ci95.makespan_s", figure_seconds, "±", true},
};

static bool has_several_runs(const cJSON *result) {
    return number_at(result, "runs") > 1;
}

static struct table table_make(const cJSON *result, const struct column *columns, size_t count) {
    struct table table = {0};
    for (const struct column *column = columns; column < columns + count; column++) {
        if (column->needs_several_runs && !has_several_runs(result)) {
            continue;
        }
        struct lines *cells = &table.columns[table.column_count++];
        text_add(lines_add(cells), column->heading);
        const cJSON *row;
        cJSON_ArrayForEach (row, array_at(result, "strategies")) {
            double value = number_at(row, column->path);
            text_printf(lines_add(cells), "%s%s", isnan(value) ? "" : column->prefix,
                        column->format(value).text);
        }
    }
    return table;
}

#define FIGURES_CAPTION                                                                            \
    "p50 to p99: latency of the jobs that succeeded, waiting included. wasted: calls that "        \
    "brought no answer. amplif.: calls a job. makespan: when the last job ended."

#define RUNS_CAPTION                                                                               \
    "Means over the runs. ±95%: interval, in points. worst: success in the worst run. "
#define ORACLE_CAPTION                                                                             \
    " /oracle: makespan against that of a client that knows the limits; a strategy that drops "    \
    "jobs can finish sooner."

struct table table_of_figures(const cJSON *result) {
    static const char *const CAPTIONS[2][2] = {
        {FIGURES_CAPTION, FIGURES_CAPTION ORACLE_CAPTION},
        {RUNS_CAPTION FIGURES_CAPTION, RUNS_CAPTION FIGURES_CAPTION ORACLE_CAPTION},
    };
    bool has_oracle = cJSON_IsObject(json_get(result, "oracle"));
    struct table table = table_make(result, FIGURES, COUNT_OF(FIGURES) - !has_oracle);
    table.caption = CAPTIONS[has_several_runs(result)][has_oracle];
    return table;
}

struct table table_of_intervals(const cJSON *result) {
    return table_make(result, INTERVALS, COUNT_OF(INTERVALS));
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        lines_free(&table->columns[i]);
    }
    *table = (struct table){0};
}
