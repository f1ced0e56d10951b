/* The candidates of a tuning, and the front on which one figure is traded for another. */
#include "reports/charts/scale.h"

#include "common/memory.h"
#include "reports/candidates.h"
#include "reports/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PANEL_PX = 330 };

/* A logarithmic axis has no 0, so fewer wasted calls than this are drawn here. */
#define LEAST_DRAWN_CALLS 1.0

struct cloud {
    const cJSON *result;
    bool any_meets;
    size_t family_count;
    size_t front_count;
    struct span wasted_calls;
    struct span heights;
};

static void add_candidate(struct chart *chart, struct cloud *cloud, const cJSON *candidate) {
    size_t family = family_place(cloud->result, candidate);
    double numbers[] = {(double)family + 1,
                        number_at(candidate, "wasted_calls"),
                        number_at(candidate, "p99_s"),
                        number_at(candidate, "success_rate"),
                        cJSON_IsTrue(json_get(candidate, "meets")),
                        strcmp(row_name(candidate),
                               json_string(json_get(cloud->result, "winner"), "name", "")) == 0};
    chart_add_row(chart, row_name(candidate), numbers, COUNT_OF(numbers));
    span_add(&cloud->wasted_calls, numbers[1]);
    span_add(&cloud->heights, numbers[cloud->any_meets ? 2 : 3]);
}

/* The front comes first, in order, so that a line can join it. */
static void add_data(struct chart *chart, struct cloud *cloud) {
    const cJSON **front = front_of(cloud->result);
    text_add(&chart->csv, "name,family,wasted_calls,p99_s,success_rate,meets,is_winner\n");
    for (; front[cloud->front_count]; cloud->front_count++) {
        add_candidate(chart, cloud, front[cloud->front_count]);
    }
    free((void *)front);
    const cJSON *candidate;
    cJSON_ArrayForEach (candidate, array_at(cloud->result, "candidates")) {
        if (!cJSON_IsTrue(json_get(candidate, "on_front"))) {
            add_candidate(chart, cloud, candidate);
        }
        size_t family = family_place(cloud->result, candidate);
        if (family == cloud->family_count) {
            struct text name = {0};
            add_shortened(&name, family_of(candidate), CHART_LABEL_COLUMNS);
            chart_add_key(chart, text_string(&name), strategy_colour(family), chart_mark(family));
            cloud->family_count++;
            text_free(&name);
        }
    }
}

static void set_waste_axis(struct chart *chart, struct box box, struct span span) {
    bool has_none = span.least < LEAST_DRAWN_CALLS && span.most > 100;
    span.least = has_none ? LEAST_DRAWN_CALLS : span.least;
    struct scale scale = scale_of_amounts(span);
    text_printf(&chart->commands, "waste(calls) = calls < %e ? %e : calls\n", span.least,
                span.least);
    chart_set_x(chart, box, scale, has_none ? "wasted calls, 0 drawn at 1" : "wasted calls");
}

void chart_front(struct charts *charts, const cJSON *result) {
    struct cloud cloud = {.result = result, .any_meets = count_meeting_rules(result) > 0};
    struct chart *chart = charts_add(
        charts, "tune-front",
        cloud.any_meets ? "Wasted calls against latency" : "Wasted calls against success",
        cloud.any_meets
            ? "Each mark is a candidate: filled if it meets the rules. Lower and further left is "
              "better. The line is the front, and a ring marks the winner."
            : "Each mark is a candidate, and none meets the rules. Higher and further left is "
              "better. The line is the front.",
        result);
    add_data(chart, &cloud);
    struct box box = chart_add_panel(chart, (struct tiling){1, PANEL_PX, Y_AXIS_PX, X_AXIS_PX}, 0,
                                     cloud.any_meets ? "p99 latency (seconds)" : "Success rate");
    set_waste_axis(chart, box, cloud.wasted_calls);
    chart_set_y(chart, box,
                cloud.any_meets ? scale_of_amounts(cloud.heights) : scale_of_rates(cloud.heights));
    text_printf(&chart->commands, "figure = %d\nplot NaN", cloud.any_meets ? 3 : 4);
    if (cloud.front_count) {
        text_printf(&chart->commands,
                    ", \\\n  $data every ::0::%zu using (waste($2)):figure with lines linewidth "
                    "1.5 linecolor rgb '#555555'",
                    cloud.front_count - 1);
    }
    for (int meets = 0; meets <= 1; meets++) {
        for (size_t i = 0; i < cloud.family_count; i++) {
            text_printf(&chart->commands,
                        ", \\\n  $data using (waste($2)):($1 == %zu && $5 == %d ? column(figure) : "
                        "NaN) with points "
                        "pointtype %d pointsize %g linewidth 1.5 linecolor rgb '%s'",
                        i + 1, meets, chart_mark(i) - 1 + meets, meets ? 0.7 : 0.5,
                        strategy_colour(i));
        }
    }
    text_add(
        &chart->commands,
        ", \\\n  $data using (waste($2)):($6 == 1 ? column(figure) : NaN) with points pointtype 6 "
        "pointsize 1.6 linewidth 2 linecolor rgb '#000000'");
    chart_end_panel(chart);
}
