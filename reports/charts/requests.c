/* When a checked program sent its requests: a row a check. */
#include "reports/charts/chart.h"

#include "common/memory.h"

enum { ROW_PX = 22, NAME_COLUMNS = 24 };

#define ANSWERED "#0072B2"
#define REFUSED "#8C8C8C"
#define AT_FAULT "#D55E00"

/* One long timeout would crush every pause on a linear axis. A logarithmic one has no 0. */
#define LONGEST_LINEAR_S 30.0
#define EARLIEST_LOGARITHMIC_S 0.1

void chart_requests(struct charts *charts, const struct result *result) {
    const struct checks *checks = result->details;
    int rows = 0;
    FOR_EACH (check, *checks) {
        rows += check->first_request != NULL;
    }
    if (rows == 0) {
        return;
    }
    struct chart *chart = charts_add(charts, "check-requests", "When the program sent its requests",
                                     "Each row is one case of a check, up to its 40th request.");
    chart_add_key(chart, "answered", ANSWERED, MARK_DOT);
    chart_add_key(chart, "refused or broken", REFUSED, MARK_RING);
    chart_add_key(chart, "the same, in a finding", AT_FAULT, MARK_RING);
    struct tiling tiling = {1, rows * ROW_PX, NAME_COLUMNS * CHART_COLUMN_PX, X_AXIS_PX};
    struct box box = chart_add_panel(chart, tiling, 0, "Check");
    struct span times_s = {0};
    int row = 0;
    text_add(&chart->csv, "id,number,at_s,answered,finding\n");
    FOR_EACH (check, *checks) {
        if (!check->first_request) {
            continue;
        }
        chart_add_short_label(chart, check->id, NAME_COLUMNS, box.left_px - 8,
                              box.top_px + row++ * ROW_PX + ROW_PX / 2, "right");
        for (const cJSON *request = check->first_request; request; request = request->next) {
            double numbers[] = {row, number_at(request, "at_s"), json_is(request, "cause", "ok"),
                                check->is_finding};
            chart_add_row(chart, check->id, numbers, COUNT_OF(numbers));
            span_add(&times_s, numbers[1]);
        }
    }
    bool is_long = times_s.most > LONGEST_LINEAR_S;
    times_s.least = is_long ? EARLIEST_LOGARITHMIC_S : 0;
    chart_set_x(chart, box, scale_of_amounts(times_s),
                is_long ? "seconds since the first, from 0.1" : "seconds since the first");
    text_printf(&chart->commands,
                "set yrange [%d.5:0.5]; set ytics 1 scale 0 format ''; set grid ytics\n"
                "at(s) = s < %g ? %g : s\n"
                "plot NaN, $data using (at($2)):($3 == 1 ? NaN : $1):($4 == 1 ? 0x%s : 0x%s) "
                "with points pointtype %d pointsize 0.8 linewidth 1.5 linecolor rgb variable, \\\n"
                "  $data using (at($2)):($3 == 1 ? $1 : NaN) with points pointtype %d pointsize "
                "0.55 linecolor "
                "rgb '" ANSWERED "'",
                rows, times_s.least, times_s.least, &AT_FAULT[1], &REFUSED[1], MARK_RING, MARK_DOT);
    chart_end_panel(chart);
}
