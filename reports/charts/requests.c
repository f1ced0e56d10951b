/* When a checked program sent its requests: a row a check. */
#include "reports/charts/scale.h"

#include "common/memory.h"
#include "reports/columns.h"

#include <string.h>

enum { ROW_PX = 22, NAME_COLUMNS = 20 };

#define ANSWERED "#0072B2"
#define REFUSED "#D55E00"

static bool has_requests(const cJSON *check) {
    return cJSON_GetArraySize(array_at(check, "timeline")) > 0;
}

void chart_requests(struct charts *charts, const cJSON *result) {
    int rows = 0;
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        rows += has_requests(check);
    }
    if (rows == 0) {
        return;
    }
    struct chart *chart =
        charts_add(charts, "check-requests", "When the program sent its requests",
                   "Each row is one case of a check, up to its 40th request.", result);
    chart_add_key(chart, "answered", ANSWERED, MARK_DOT);
    chart_add_key(chart, "refused or broken", REFUSED, MARK_RING);
    struct tiling tiling = {1, rows * ROW_PX, NAME_COLUMNS * CHART_COLUMN_PX, X_AXIS_PX};
    struct box box = chart_add_panel(chart, tiling, 0, "Check");
    struct span times_s = {0};
    int row = 0;
    text_add(&chart->csv, "id,number,at_s,answered\n");
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        if (!has_requests(check)) {
            continue;
        }
        struct text name = {0};
        add_shortened(&name, json_string(check, "id", ""), NAME_COLUMNS);
        chart_add_label(chart, text_string(&name), box.left_px - 8,
                        box.top_px + row++ * ROW_PX + ROW_PX / 2, "right");
        text_free(&name);
        const cJSON *request;
        cJSON_ArrayForEach (request, array_at(check, "timeline")) {
            double numbers[] = {row, number_at(request, "at_s"),
                                strcmp(json_string(request, "cause", ""), "ok") == 0};
            chart_add_row(chart, json_string(check, "id", ""), numbers, COUNT_OF(numbers));
            span_add(&times_s, numbers[1]);
        }
    }
    chart_set_x(chart, box, scale_of_amounts(times_s), "seconds since the first");
    text_printf(
        &chart->commands,
        "set yrange [%d.5:0.5]; set ytics 1 scale 0 format ''; set grid ytics\n"
        "plot NaN, $data using 2:($3 == 1 ? NaN : $1) with points pointtype %d pointsize 0.8 "
        "linewidth 1.5 linecolor rgb '" REFUSED "', \\\n"
        "  $data using 2:($3 == 1 ? $1 : NaN) with points pointtype %d pointsize 0.55 linecolor "
        "rgb '" ANSWERED "'",
        rows, MARK_RING, MARK_DOT);
    chart_end_panel(chart);
}
