#include "sim/metrics/summary.h"

#include "common/memory.h"
#include "common/statistics.h"

#include <math.h>
#include <stdlib.h>

void summary_init(struct summary *summary, const char *name, size_t run_count) {
    *summary = (struct summary){.name = name,
                                .run_count = run_count,
                                .runs = allocate(run_count, sizeof *summary->runs),
                                .long_run = {NAN, NAN}};
    for (size_t run = 0; run < run_count; run++) { /* an interrupt leaves runs out */
        for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
            summary->runs[run].of[figure] = NAN;
        }
    }
}

void summary_add_run(struct summary *summary, size_t run, const struct tally *tally,
                     const struct figures *figures) {
    summary->runs[run] = *figures;
    if (tally->workload && tally->workload->lasts) {
        long_run_merge(&summary->long_run, long_run_of(tally, figures));
    }
    histogram_merge(&summary->latency, &tally->latency);
    size_t shown = summary->timeline_run;
    double fewest = shown ? summary->runs[shown - 1].of[FIGURE_SUCCEEDED] : INFINITY;
    double succeeded = figures->of[FIGURE_SUCCEEDED];
    if (!shown || succeeded < fewest || (succeeded == fewest && run < shown)) {
        summary->timeline = tally->timeline;
        summary->timeline_run = run + 1;
    }
    if (tally->endpoints) {
        split_add_run(&summary->split, run, summary->run_count, tally->endpoints,
                      tally->endpoint_count, summary->timeline_run == run + 1);
    }
}

static void summarise(struct summary *summary, enum figure_id figure) {
    struct sample sample = {0};
    double worst = NAN;
    for (size_t run = 0; run < summary->run_count; run++) {
        double value = summary->runs[run].of[figure];
        sample_add(&sample, value);
        worst = figure_more_is_better(figure) ? fmin(worst, value) : fmax(worst, value);
    }
    summary->mean.of[figure] = sample.count ? sample.mean : NAN;
    summary->worst.of[figure] = worst;
    summary->ci95.of[figure] = sample_ci95(&sample);
}

void summary_finish(struct summary *summary) {
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        summarise(summary, figure);
    }
}

static void put_figure(cJSON *json, enum figure_id figure, double value, bool is_shown) {
    struct figure_name name = figure_name(figure);
    cJSON *group = name.group ? json_get(json, name.group) : json;
    group = group ? group : cJSON_AddObjectToObject(json, name.group);
    if (is_shown) {
        cJSON_AddItemToObject(group, name.key, json_figure(value));
    }
}

static cJSON *figures_json(cJSON *json, const struct figures *figures, enum figure_id end) {
    for (enum figure_id figure = 0; figure < end; figure++) {
        put_figure(json, figure, figures->of[figure],
                   figure < FIGURE_REPLIES || figures->of[figure] > 0);
    }
    for (enum figure_id figure = FIGURE_CANCELLED; figure <= FIGURE_RECOVERY; figure++) {
        if (!isnan(figures->of[figure])) {
            put_figure(json, figure, figures->of[figure], true);
        }
    }
    return json;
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

/* So that a later result on the same seeds can be compared with this one run by run. */
static cJSON *by_run_json(const struct summary *summary) {
    static const enum figure_id kept[] = {FIGURE_SUCCESS_RATE, FIGURE_LATENCY_P99,
                                          FIGURE_WASTED_CALLS, FIGURE_MAKESPAN, FIGURE_COST};
    cJSON *by_run = cJSON_CreateObject();
    struct text path = {0};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        text_clear(&path);
        figure_path(kept[i], &path);
        cJSON *list =
            isnan(summary->mean.of[kept[i]]) ? NULL : cJSON_AddArrayToObject(by_run, path.data);
        for (size_t run = 0; list && run < summary->run_count; run++) {
            cJSON_AddItemToArray(list, json_figure(summary->runs[run].of[kept[i]]));
        }
    }
    text_free(&path);
    return by_run;
}

cJSON *summary_json(const struct summary *summary, bool with_charts) {
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "name", summary->name);
    if (summary->class_name) {
        cJSON_AddStringToObject(row, "class", summary->class_name);
        cJSON_AddStringToObject(row, "strategy", summary->strategy_name);
    }
    if (summary->sees_provider) {
        cJSON_AddFalseToObject(row, "deployable");
    }
    figures_json(row, &summary->mean, FIGURE_COLLAPSED);
    if (summary->is_observed) {
        cJSON_AddTrueToObject(row, "observed");
        json_put(row, "gave_up", cJSON_CreateNull());
        json_put(row, "lost_to", cJSON_CreateNull());
    }
    if (isnan(summary->mean.of[FIGURE_REFUSED_BY])) {
        json_put(row, "refused_by", cJSON_CreateNull());
    }
    json_put(row, "ci95",
             summary->run_count > 1
                 ? figures_json(cJSON_CreateObject(), &summary->ci95, FIGURE_REPLIES)
                 : cJSON_CreateNull());
    json_put(row, "worst", figures_json(cJSON_CreateObject(), &summary->worst, FIGURE_REPLIES));
    json_put(row, "collapsed_runs",
             json_figure(round(summary->mean.of[FIGURE_COLLAPSED] * (double)summary->run_count)));
    json_put(row, "collapse_began_s", json_figure(summary->worst.of[FIGURE_COLLAPSE_BEGAN]));
    if (!isnan(summary->mean.of[FIGURE_UNRECOVERED])) {
        json_put(
            row, "unrecovered_runs",
            json_figure(round(summary->mean.of[FIGURE_UNRECOVERED] * (double)summary->run_count)));
    }
    if (summary->split.count) {
        json_put(row, "endpoints", split_json(&summary->split, summary->run_count, with_charts));
    }
    json_put(row, "by_run", by_run_json(summary));
    if (!isnan(summary->long_run.success_rate)) {
        cJSON *long_run = cJSON_AddObjectToObject(row, "long_run");
        json_put(long_run, "utilisation", json_figure(summary->long_run.utilisation));
        json_put(long_run, "success_rate", json_figure(summary->long_run.success_rate));
        cJSON_AddBoolToObject(long_run, "falls_behind", summary->long_run.falls_behind);
        cJSON_AddBoolToObject(long_run, "overdraws", summary->long_run.overdraws);
    }
    if (with_charts) {
        json_put(row, "latency_curve", latency_curve_json(&summary->latency));
        cJSON *timeline = timeline_json(&summary->timeline);
        cJSON_AddNumberToObject(timeline, "run", (double)summary->timeline_run);
        json_put(row, "timeline", timeline);
    }
    return row;
}

void summary_free(struct summary *summary) {
    free(summary->runs);
    split_free(&summary->split);
    histogram_free(&summary->latency);
}
