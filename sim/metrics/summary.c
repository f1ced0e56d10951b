#include "sim/metrics/summary.h"

#include "common/memory.h"
#include "common/statistics.h"

#include <stdlib.h>

void summary_init(struct summary *summary, const char *name, size_t run_count) {
    *summary = (struct summary){name, NULL, run_count, allocate(run_count, sizeof *summary->runs)};
    for (size_t run = 0; run < run_count; run++) { /* an interrupt leaves runs out */
        figures_clear(&summary->runs[run]);
    }
}

void summary_add_run(struct summary *summary, size_t run, struct tally *tally,
                     const struct figures *figures) {
    summary->runs[run] = *figures;
    histogram_merge(&summary->latency, &tally->latency);
    size_t count = tally->endpoint_count;
    if (!summary->endpoint_counts) {
        summary->endpoint_counts =
            allocate(summary->run_count * count, sizeof *summary->endpoint_counts);
    }
    for (size_t i = 0; i < count; i++) {
        summary->endpoint_counts[run * count + i] = tally->endpoints[i].counts;
    }
    size_t shown = summary->shown_run;
    double fewest = shown ? summary->runs[shown - 1].of[FIGURE_SUCCEEDED] : INFINITY;
    double succeeded = figures->of[FIGURE_SUCCEEDED];
    if (!shown || succeeded < fewest || (succeeded == fewest && run < shown)) {
        struct tally earlier = summary->shown;
        summary->shown = *tally;
        summary->shown_run = run + 1;
        *tally = earlier;
    }
}

static double worse_of(enum figure_id figure, double a, double b) {
    return figure_is(figure, MORE_IS_BETTER) ? fmin(a, b) : fmax(a, b);
}

void summary_finish(struct summary *summary) {
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        struct sample sample = {0};
        double worst = NAN;
        for (size_t run = 0; run < summary->run_count; run++) {
            sample_add(&sample, summary->runs[run].of[figure]);
            worst = worse_of(figure, worst, summary->runs[run].of[figure]);
        }
        summary->mean.of[figure] = sample.count ? sample.mean : NAN;
        summary->worst.of[figure] = worst;
        summary->ci95.of[figure] = sample_ci95(&sample);
    }
}

static bool adds_up(enum figure_id figure) {
    enum figure_unit unit = figure < FIGURE_REPLIES ? figure_specs[figure].unit : UNIT_NUMBER;
    return (unit == UNIT_NUMBER || unit == UNIT_MONEY) && !figure_is(figure, COUNTS_RUNS);
}

struct summary summary_of_arm(const struct summary *rows, size_t count) {
    struct summary arm;
    summary_init(&arm, rows->row ? rows->row->arm_name : rows->name, rows->run_count);
    for (size_t run = 0; run < arm.run_count; run++) {
        double *of = arm.runs[run].of;
        arm.runs[run] = rows->runs[run];
        for (size_t i = 1; i < count; i++) {
            for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
                double value = rows[i].runs[run].of[figure];
                bool adds =
                    adds_up(figure) && !(figure_is(figure, OPTIONAL) && isnan(of[figure] + value));
                of[figure] = adds ? of[figure] + value : worse_of(figure, of[figure], value);
            }
        }
    }
    summary_finish(&arm);
    return arm;
}

static cJSON *value_json(enum figure_id figure, double value) {
    static const char *const states[] = {"stable", "overloaded", "collapsed"};
    enum figure_unit unit =
        figure < FIGURE_REPLIES && !isnan(value) ? figure_specs[figure].unit : UNIT_NUMBER;
    return unit == UNIT_FLAG    ? cJSON_CreateBool(value > 0)
           : unit == UNIT_STATE ? cJSON_CreateString(states[(int)value])
                                : json_figure(value);
}

/* Counts by cause leave out their zeros, but not their group. */
static void put_figure(cJSON *json, enum figure_id figure, double value) {
    if (figure_is(figure, ONLY_RULES) || (isnan(value) && figure_is(figure, OPTIONAL))) {
        return;
    }
    struct figure_path path = figure_path(figure);
    char *key = strchr(path.text, '.');
    if (key) {
        *key++ = '\0';
        json = json_get(json, path.text) ? json_get(json, path.text)
                                         : cJSON_AddObjectToObject(json, path.text);
    }
    if (figure < FIGURE_REPLIES || value > 0) {
        cJSON_AddItemToObject(json, key ? key : path.text, value_json(figure, value));
    }
}

static void put_figures(const struct summary *summary, cJSON *row) {
    cJSON *ci95 = cJSON_CreateObject();
    cJSON *worst = cJSON_CreateObject();
    cJSON *by_run = cJSON_CreateObject();
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        double mean = summary->mean.of[figure];
        put_figure(row, figure,
                   figure_is(figure, SHOWS_WORST)   ? summary->worst.of[figure]
                   : figure_is(figure, COUNTS_RUNS) ? round(mean * (double)summary->run_count)
                                                    : mean);
        if (figure_is(figure, HAS_SPREAD)) {
            put_figure(ci95, figure, summary->ci95.of[figure]);
            put_figure(worst, figure, summary->worst.of[figure]);
        }
        cJSON *list = figure_is(figure, KEPT_BY_RUN) && !isnan(mean)
                          ? cJSON_AddArrayToObject(by_run, figure_path(figure).text)
                          : NULL;
        for (size_t run = 0; list && run < summary->run_count; run++) {
            cJSON_AddItemToArray(list, json_figure(summary->runs[run].of[figure]));
        }
    }
    json_put(row, "ci95", ci95);
    if (summary->run_count < 2) {
        json_put(row, "ci95", cJSON_CreateNull());
    }
    json_put(row, "worst", worst);
    json_put(row, "by_run", by_run);
}

static cJSON *latency_curve_json(const struct histogram *latency) {
    static const double tail[] = {99.5, 99.9, 100};
    cJSON *curve = cJSON_CreateArray();
    for (size_t i = 0; latency->count && i < 100 + COUNT_OF(tail); i++) {
        double percent = i < 100 ? (double)i : tail[i - 100];
        const double point[] = {percent, histogram_percentile_s(latency, percent)};
        cJSON_AddItemToArray(curve, cJSON_CreateDoubleArray(point, 2));
    }
    return curve;
}

/* Means over the runs. */
static cJSON *endpoint_json(const struct summary *summary, size_t index, bool with_charts) {
    struct endpoint_counts sum = {0};
    for (size_t run = 0; run < summary->run_count; run++) {
        const struct endpoint_counts *counts =
            &summary->endpoint_counts[run * summary->shown.endpoint_count + index];
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
            sum.replies[cause] += counts->replies[cause];
        }
        sum.cancelled += counts->cancelled;
        sum.cost += counts->cost;
    }
    double runs = (double)summary->run_count;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", summary->shown.endpoints[index].name);
    int64_t attempts = sum.cancelled;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        attempts += sum.replies[cause];
        put_figure(json, FIGURE_REPLIES + cause, (double)sum.replies[cause] / runs);
    }
    put_figure(json, FIGURE_ATTEMPTS, (double)attempts / runs);
    put_figure(json, FIGURE_CANCELLED, (double)sum.cancelled / runs);
    put_figure(json, FIGURE_COST, sum.cost / runs);
    if (with_charts) {
        json_put(json, "timeline", timeline_json(&summary->shown.endpoints[index].timeline));
    }
    return json;
}

cJSON *summary_json(const struct summary *summary, bool with_charts) {
    const struct row *own = summary->row;
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "name", summary->name);
    if (own && own->class->name) {
        cJSON_AddStringToObject(row, "class", own->class->name);
        cJSON_AddStringToObject(row, "strategy", own->stack.name);
    }
    if (own && own->stack.sees_provider) {
        cJSON_AddFalseToObject(row, "deployable");
    }
    put_figures(summary, row);
    if (!own) {
        cJSON_AddTrueToObject(row, "observed");
        json_put(row, "gave_up", cJSON_CreateNull());
        json_put(row, "lost_to", cJSON_CreateNull());
    }
    if (isnan(summary->mean.of[FIGURE_REFUSED_BY])) {
        json_put(row, "refused_by", cJSON_CreateNull());
    }
    cJSON *endpoints = summary->shown.endpoints ? cJSON_AddArrayToObject(row, "endpoints") : NULL;
    for (size_t i = 0; summary->shown.endpoints && i < summary->shown.endpoint_count; i++) {
        cJSON_AddItemToArray(endpoints, endpoint_json(summary, i, with_charts));
    }
    if (with_charts) {
        json_put(row, "latency_curve", latency_curve_json(&summary->latency));
        cJSON *timeline = timeline_json(&summary->shown.timeline);
        cJSON_AddNumberToObject(timeline, "run", (double)summary->shown_run);
        json_put(row, "timeline", timeline);
    }
    return row;
}

void summary_free(struct summary *summary) {
    free(summary->runs);
    free(summary->endpoint_counts);
    tally_free(&summary->shown);
    histogram_free(&summary->latency);
}
