/* The candidates of a tuning, and the front on which one figure is traded for another. */
#include "reports/charts/chart.h"

#include "common/memory.h"

#include <string.h>

enum { PANEL_PX = 330 };

/* A logarithmic axis has no 0, so fewer wasted calls than this are drawn here. */
#define LEAST_DRAWN_CALLS 1.0

struct scatter {
    const struct tuned *tuning;
    bool any_meets;
    size_t family_count;
    struct span wasted_calls;
    struct span heights;
};

static void add_candidate(struct chart *chart, struct scatter *scatter,
                          const struct tuned_candidate *candidate) {
    size_t family = candidate->family_place;
    const char *winner = scatter->tuning->winner;
    double numbers[] = {(double)family + 1,       candidate->figures.wasted_calls,
                        candidate->figures.p99_s, candidate->figures.success_rate,
                        candidate->meets,         winner && strcmp(candidate->name, winner) == 0};
    chart_add_row(chart, candidate->name, numbers, COUNT_OF(numbers));
    span_add(&scatter->wasted_calls, numbers[1]);
    span_add(&scatter->heights, numbers[scatter->any_meets ? 2 : 3]);
}

/* The front comes first, in order, so that a line can join it. */
static void add_data(struct chart *chart, struct scatter *scatter) {
    text_add(&chart->csv, "name,family,wasted_calls,p99_s,success_rate,meets,is_winner\n");
    FOR_EACH (candidate, scatter->tuning->front) {
        add_candidate(chart, scatter, candidate);
    }
    FOR_EACH (candidate, scatter->tuning->candidates) {
        if (!candidate->on_front) {
            add_candidate(chart, scatter, candidate);
        }
        size_t family = candidate->family_place;
        if (family == scatter->family_count) {
            struct text name = {0};
            add_shortened(&name, candidate->family, CHART_LABEL_COLUMNS);
            chart_add_key(chart, text_string(&name), strategy_colour(family), chart_mark(family));
            scatter->family_count++;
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

void chart_front(struct charts *charts, const struct result *result) {
    const struct tuned *tuning = result->details;
    struct scatter scatter = {.tuning = tuning, .any_meets = tuning->meeting_count > 0};
    struct chart *chart = charts_add(
        charts, "tune-front",
        scatter.any_meets ? "Wasted calls against latency" : "Wasted calls against success",
        scatter.any_meets
            ? "Each mark is a candidate: filled if it meets the rules. Lower and further left is "
              "better. The line is the front, and a ring marks the winner."
            : "Each mark is a candidate, and none meets the rules. Higher and further left is "
              "better. The line is the front.");
    add_data(chart, &scatter);
    struct box box = chart_add_axes(chart, 1, PANEL_PX, 0,
                                    scatter.any_meets ? "p99 latency (seconds)" : "Success rate");
    set_waste_axis(chart, box, scatter.wasted_calls);
    chart_set_y(chart, box,
                scatter.any_meets ? scale_of_amounts(scatter.heights)
                                  : scale_of_rates(scatter.heights));
    text_printf(&chart->commands, "figure = %d\nplot NaN", scatter.any_meets ? 3 : 4);
    if (tuning->front.count) {
        text_printf(&chart->commands,
                    ", \\\n  $data every ::0::%zu using (waste($2)):figure with lines linewidth "
                    "1.5 linecolor rgb '#555555'",
                    tuning->front.count - 1);
    }
    for (int meets = 0; meets <= 1; meets++) {
        for (size_t i = 0; i < scatter.family_count; i++) {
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
