/* What would help one row, found by running its arm again with one change at a time. */
#include "commands/study/advice.h"

#include <stdio.h>

enum { MORE_WORKERS = 4 };

/* A change is worth a sentence if it cuts the p99 by a fifth and loses no more jobs, or saves this
 * share of them. */
#define WORTHWHILE_P99 0.8
#define WORTHWHILE_SAVING 0.01

struct bottleneck_search {
    struct study study;
    const struct scenario *scenario;
    const struct comparison *comparison;
    cJSON *rows;
};

/* Frees the changes. */
static bool helps(const struct bottleneck_search *search, size_t index, cJSON *changes,
                  const char *key) {
    size_t classes = search->scenario->classes.count;
    struct what_if there = {0};
    bool helped =
        changes->child && what_if(&search->study, (struct question){changes, index / classes, 1},
                                  &there, &(struct error){0});
    if (helped) {
        const struct summary *lifted = &there.comparison.summaries[index % classes];
        const double *before = search->comparison->summaries[index].runs->of;
        const double *after = lifted->runs->of;
        double saved = after[FIGURE_SUCCESS_RATE] - before[FIGURE_SUCCESS_RATE];
        /* Jobs that miss a deadline in the queue show as losses, and not as latency. */
        helped = (saved >= 0 &&
                  after[FIGURE_LATENCY_P99] < WORTHWHILE_P99 * before[FIGURE_LATENCY_P99]) ||
                 (saved > WORTHWHILE_SAVING && before[FIGURE_LOST_TO + CAUSE_NOT_SENT] > 0);
        int64_t workers = lifted->row->workload->workers;
        cJSON *found = helped ? cJSON_AddObjectToObject(
                                    cJSON_GetArrayItem(search->rows, (int)index), "bottleneck")
                              : NULL;
        if (found) {
            cJSON_AddStringToObject(found, "key", key);
            json_put(found, "workers", json_figure(workers == UNSET ? NAN : (double)workers));
            json_put(found, "success_rate", json_figure(after[FIGURE_SUCCESS_RATE]));
            json_put(found, "p99_s", json_figure(after[FIGURE_LATENCY_P99]));
        }
    }
    what_if_free(&there);
    cJSON_Delete(changes);
    return helped;
}

static bool try_row(void *context, size_t index, struct error *error) {
    (void)error;
    const struct bottleneck_search *search = context;
    const struct row *row = &search->scenario->rows[index];
    const struct workload *workload = row->workload;
    if (stack_sees_provider(&row->stack)) {
        return true;
    }
    cJSON *uncapped = cJSON_CreateObject();
    if (row->stack.layers->settings.concurrency || row->stack.layers->strategy->admit) {
        change_add(uncapped, UNCAPPED_CONCURRENCY, "strategies.%s.concurrency", row->stack.name);
    }
    if (!helps(search, index, uncapped, "concurrency") && workload->workers != UNSET &&
        workload->workers < workload->jobs) {
        char digits[24];
        cJSON *wider = cJSON_CreateObject();
        snprintf(digits, sizeof digits, "%lld", (long long)workload->workers * MORE_WORKERS);
        change_add(wider, digits, "%sworkload.workers", row->class->place.prefix);
        helps(search, index, wider, "workload.workers");
    }
    return true;
}

void bottlenecks_add(const struct study *study, const struct scenario *scenario,
                     const struct comparison *comparison, cJSON *rows) {
    struct bottleneck_search search = {study_for_task(study, scenario->row_count), scenario,
                                       comparison, rows};
    search.study.options.engine = ENGINE_MEMORY;
    parallel_for(&study->options.parallel, scenario->row_count, try_row, &search,
                 &(struct error){0});
}

enum queue_cure { CURE_BUDGET, CURE_LIFO, CURE_BOUND, CURE_CANCEL, CURE_COUNT };

/* Leaves out what is in place already. */
static cJSON *changes_for(enum queue_cure cure, const struct scenario *scenario,
                          const struct row *row) {
    cJSON *changes = cJSON_CreateObject();
    const struct layer *layer = row->stack.layers;
    char digits[24];
    if (cure == CURE_BUDGET && !layer->host.budget_bucket && layer->settings.max_attempts > 1) {
        snprintf(digits, sizeof digits, "%g", USUAL_BUDGET_RATIO);
        change_add(changes, digits, "strategies.%s.budget_ratio", row->stack.name);
    }
    for (size_t i = 0; i < endpoints_reached(&row->stack, scenario->endpoints.count); i++) {
        const struct server_config *server = &endpoint_at(scenario, i)->server;
        const struct queue_config *queue = &server->queue;
        /* The last in line then waits about as long as one answer. */
        snprintf(digits, sizeof digits, "%lld", (long long)server->capacity);
        const struct {
            bool is_missing;
            const char *key;
            const char *value;
        } settings[CURE_COUNT] = {
            [CURE_LIFO] = {queue->order != ORDER_LIFO, "order", "lifo"},
            [CURE_BOUND] = {queue->size == UNSET || queue->size > server->capacity, "size", digits},
            [CURE_CANCEL] = {!queue->cancel, "cancel", "true"},
        };
        if (server_has_queue(server) && settings[cure].is_missing) {
            change_add(changes, settings[cure].value, "%sserver.queue.%s",
                       endpoint_at(scenario, i)->place.prefix, settings[cure].key);
        }
    }
    return changes;
}

static bool is_stuck(const struct figures *mean) {
    return mean->of[FIGURE_COLLAPSED] > 0 || mean->of[FIGURE_UNRECOVERED] > 0;
}

static void try_cure(const struct study *study, size_t index, enum queue_cure cure, cJSON *row) {
    static const char *const names[] = {"budget", "lifo", "bounded", "cancel"};
    const struct scenario *base = study->base;
    cJSON *changes = changes_for(cure, base, &base->rows[index]);
    struct what_if there = {0};
    if (changes->child && what_if(study, (struct question){changes, index / base->classes.count},
                                  &there, &(struct error){0})) {
        const struct figures *mean = &there.comparison.summaries[index % base->classes.count].mean;
        cJSON *json = json_add_to(row, "cures");
        cJSON_AddStringToObject(json, "name", names[cure]);
        cJSON *settings = cJSON_AddArrayToObject(json, "set");
        for (const cJSON *change = changes->child; change; change = change->next) {
            char setting[600];
            snprintf(setting, sizeof setting, "%s=%s", change->string, change->valuestring);
            cJSON_AddItemToArray(settings, json_text(setting));
        }
        cJSON_AddBoolToObject(json, "cured", !is_stuck(mean));
        json_put(json, "success_rate", json_figure(mean->of[FIGURE_SUCCESS_RATE]));
        json_put(json, "recovery_s", json_figure(mean->of[FIGURE_RECOVERY]));
        json_put(json, "unrecovered_runs",
                 json_figure(round(mean->of[FIGURE_UNRECOVERED] * (double)base->runs)));
        json_put(json, "collapsed_runs",
                 json_figure(round(mean->of[FIGURE_COLLAPSED] * (double)base->runs)));
    }
    what_if_free(&there);
    cJSON_Delete(changes);
}

void queue_cures_add(const struct study *study, const struct comparison *comparison, cJSON *rows) {
    for (size_t i = 0; i < study->base->row_count; i++) {
        const struct figures *mean = &comparison->summaries[i].mean;
        for (enum queue_cure cure = 0;
             is_stuck(mean) && mean->of[FIGURE_QUEUE_WAIT_MEAN] > 0 && cure < CURE_COUNT; cure++) {
            try_cure(study, i, cure, cJSON_GetArrayItem(rows, (int)i));
        }
    }
}
