/* A plan's answers side by side, and the values that were tried on the way. */
#include "reports/charts/chart.h"

#include "common/memory.h"

#include <math.h>

enum { PANEL_PX = 240 };

/* The search runs far beyond the answers, where nothing of interest happens. */
#define SHOWN_BEYOND_ANSWERS 3.0

void chart_plan_values(struct charts *charts, const struct result *result) {
    const struct plan *plan = result->details;
    const struct answer *answers = plan->answers.items;
    struct span values = {0};
    struct span bounds = {0};
    FOR_EACH (answer, plan->answers) {
        span_add(&values, answer->own.value);
        span_add(&bounds, answer->bound);
    }
    if (values.count == 0) {
        return;
    }
    bool greatest = plan->seeks_greatest;
    struct text explanation = {0};
    text_printf(&explanation, "The %s value that meets the rules, so %s is better.",
                greatest ? "greatest" : "least", greatest ? "longer" : "shorter");
    if (answers[0].other_windows && !plan->windows_differ) {
        text_printf(&explanation, " It is for a %s window; the table has the others.",
                    plan->window);
    }
    if (bounds.count) {
        text_printf(&explanation, " The black tick is the arithmetic %s, %s.",
                    greatest ? "ceiling" : "floor", figure_rate(bounds.most).text);
    }
    struct chart *chart = charts_add(
        charts, "plan-values",
        greatest ? "What each strategy can take" : "What each strategy needs", explanation.data);
    struct bars bars = bars_start(chart, 1, 0, plan->key, fmax(values.most, bounds.most));
    text_add(&chart->csv, "name,number,value,bound\n");
    for (size_t i = 0; i < plan->answers.count; i++) {
        double value = answers[i].own.value;
        double bound = isnan(value) ? NAN : answers[i].bound;
        chart_add_row(chart, answers[i].strategy, (double[]){(double)i + 1, value, bound}, 3);
        double room = chart_is_narrow(chart) ? 0.3 : 0.12;
        bool tick_in_the_way = bound > value && bound < value + room * bars.longest;
        bars_add_value(chart, &bars, i, tick_in_the_way ? bound : value,
                       isnan(value) ? "nothing works" : figure_exact(value).text);
    }
    bars_plot(chart, 2);
    text_add(&chart->commands, ", \\\n  $data using 3:($1-0.45):(0):(0.9) with vectors nohead "
                               "linewidth 2 linecolor rgb '#000000'");
    chart_end_panel(chart);
    text_free(&explanation);
}

struct tried_spans {
    struct span values;
    struct span success_rates;
    struct span p99s_s;
};

static struct tried_spans add_tries(struct chart *chart, const struct plan *plan) {
    const struct answer *answers = plan->answers.items;
    struct span found = {0};
    for (size_t i = 0; i < plan->answers.count; i++) {
        span_add(&found, answers[i].own.value);
    }
    struct tried_spans spans = {0};
    text_add(&chart->csv, "name,number,value,passed,is_answer,success_rate,p99_s\n");
    for (size_t i = 0; i < plan->answers.count; i++) {
        FOR_EACH (tried, answers[i].tried) {
            double value = tried->value;
            double numbers[] = {(double)i + 1,
                                value,
                                tried->passed,
                                value == answers[i].own.value,
                                tried->worst.success_rate,
                                tried->worst.p99_s};
            chart_add_row(chart, answers[i].strategy, numbers, COUNT_OF(numbers));
            if (!found.count || (value >= found.least / SHOWN_BEYOND_ANSWERS &&
                                 value <= found.most * SHOWN_BEYOND_ANSWERS)) {
                span_add(&spans.values, value);
                span_add(&spans.success_rates, tried->worst.success_rate);
                span_add(&spans.p99s_s, tried->worst.p99_s);
            }
        }
    }
    return spans;
}

static void plot_tries(struct chart *chart, int column) {
    text_add(&chart->commands, "plot NaN");
    for (size_t i = 0; i < chart->roster->labels.count; i++) {
        const struct {
            const char *condition;
            const char *style;
            int mark;
            double size;
        } layers[] = {
            {"1", "linespoints linewidth 1.6", chart_mark(i) - 1, 0.55},
            {"$3 == 1", "points", chart_mark(i), 0.55},
            {"$4 == 1", "points linewidth 2", MARK_RING, 1.2 + 0.15 * (double)(i % COLOUR_COUNT)}};
        for (size_t j = 0; j < COUNT_OF(layers); j++) {
            text_printf(&chart->commands,
                        ", \\\n  $data using 2:($1 == %zu && %s ? $%d : NaN) with %s pointtype %d "
                        "pointsize %.2f linecolor rgb '%s'",
                        i + 1, layers[j].condition, column, layers[j].style, layers[j].mark,
                        layers[j].size, strategy_colour(i));
        }
    }
    chart_end_panel(chart);
}

void chart_plan_search(struct charts *charts, const struct result *result) {
    const struct plan *plan = result->details;
    if (plan->shown_tier) {
        return;
    }
    struct chart *chart =
        charts_add(charts, "plan-search", "The values that were tried",
                   "Filled marks met the rules and hollow ones did not. A ring marks an answer.");
    struct tried_spans spans = add_tries(chart, plan);
    chart_add_strategy_keys(chart, plan->answers.count);
    for (int panel = 0; panel < 2; panel++) {
        struct box box =
            chart_add_axes(chart, 2, PANEL_PX, (size_t)panel,
                           panel ? "Worst p99 latency (seconds)" : "Worst success rate");
        chart_set_x(chart, box,
                    scale_around(spans.values, spans.values.most > 10 * spans.values.least),
                    plan->key);
        chart_set_y(chart, box,
                    panel ? scale_of_amounts(spans.p99s_s) : scale_of_rates(spans.success_rates));
        plot_tries(chart, 5 + panel);
    }
}
