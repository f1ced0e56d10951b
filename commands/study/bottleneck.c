#include "commands/study/bottleneck.h"

#include <math.h>

enum { MORE_WORKERS = 4 };

/* A change is worth a sentence if it cuts the p99 by a fifth, and loses no more jobs. */
#define WORTHWHILE 0.8

struct experiment {
    const struct scenario *scenario;
    struct run_options options;
    const struct comparison *comparison;
    cJSON *rows;
};

static bool helps(const struct experiment *experiment, size_t index, struct row row,
                  const char *key) {
    struct scenario changed = *experiment->scenario;
    changed.rows = &row;
    changed.row_count = 1;
    changed.runs = 1;
    struct comparison there;
    struct error past_limits;
    if (!comparison_run(&changed, &experiment->options, &there, &past_limits)) {
        return false;
    }
    const double *before = experiment->comparison->summaries[index].runs[0].of;
    const double *after = there.summaries[0].runs[0].of;
    double saved = after[FIGURE_SUCCESS_RATE] - before[FIGURE_SUCCESS_RATE];
    bool is_quicker = after[FIGURE_LATENCY_P99] < WORTHWHILE * before[FIGURE_LATENCY_P99];
    /* Jobs that miss a deadline in the queue show as losses, and not as latency. */
    bool helped =
        (saved >= 0 && is_quicker) || (saved > 0.01 && before[FIGURE_LOST_TO + CAUSE_NOT_SENT] > 0);
    if (helped) {
        cJSON *found =
            cJSON_AddObjectToObject(cJSON_GetArrayItem(experiment->rows, (int)index), "bottleneck");
        cJSON_AddStringToObject(found, "key", key);
        json_put(found, "workers",
                 json_figure(row.workload->workers == UNSET ? NAN : (double)row.workload->workers));
        json_put(found, "success_rate", json_figure(after[FIGURE_SUCCESS_RATE]));
        json_put(found, "p99_s", json_figure(after[FIGURE_LATENCY_P99]));
    }
    comparison_free(&there);
    return helped;
}

static bool try_row(void *context, size_t index, struct error *error) {
    (void)error;
    const struct experiment *experiment = context;
    struct row row = experiment->scenario->rows[index];
    struct workload wider = *row.workload;
    if (stack_sees_provider(&row.stack)) {
        return true;
    }
    bool has_cap = false;
    struct row uncapped = row;
    for (struct layer *layer = uncapped.stack.layers;
         layer < uncapped.stack.layers + row.stack.depth; layer++) {
        if (layer->settings.concurrency || layer->strategy->admit) {
            layer->settings.concurrency = UNCAPPED_CONCURRENCY;
            has_cap = true;
        }
    }
    if (!(has_cap && helps(experiment, index, uncapped, "concurrency")) && wider.workers != UNSET &&
        wider.workers < wider.jobs) {
        wider.workers *= MORE_WORKERS;
        row.workload = &wider;
        helps(experiment, index, row, "workload.workers");
    }
    return true;
}

void bottlenecks_add(const struct scenario *scenario, const struct run_options *options,
                     const struct comparison *comparison, cJSON *rows) {
    struct experiment experiment = {
        scenario, {ENGINE_MEMORY, options->seed, .parallel.threads = 1}, comparison, rows};
    struct error never_set;
    if (!scenario->classes.count && options->engine != ENGINE_LIVE) {
        parallel_for(&options->parallel, scenario->row_count, try_row, &experiment, &never_set);
    }
}
