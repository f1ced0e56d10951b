#include "commands/study/queue_cures.h"

#include <math.h>

enum cure { CURE_BUDGET, CURE_LIFO, CURE_BOUND, CURE_CANCEL, CURE_COUNT };

static const char *const cure_names[] = {"budget", "lifo", "bounded", "cancel"};

/* Each of these makes the change and adds the --set that does the same, unless it is in place. */
static void add_budget(struct row *row, cJSON *settings) {
    struct layer *layer = row->stack.layers;
    if (layer->host.budget_bucket || layer->settings.max_attempts < 2) {
        return;
    }
    layer->host.budget_ratio = USUAL_BUDGET_RATIO;
    layer->host.budget_bucket = USUAL_BUDGET_BUCKET;
    struct text setting = {0};
    text_printf(&setting, "strategies.%s.budget_ratio=%g", row->stack.name, USUAL_BUDGET_RATIO);
    cJSON_AddItemToArray(settings, cJSON_CreateString(setting.data));
    text_free(&setting);
}

static void change_queue(enum cure cure, const char *endpoint, struct server_config *server,
                         cJSON *settings) {
    struct queue_config *queue = &server->queue;
    const bool is_in_place[] = {
        [CURE_LIFO] = queue->order == ORDER_LIFO,
        [CURE_BOUND] = queue->size != UNSET && queue->size <= server->capacity,
        [CURE_CANCEL] = queue->cancel,
    };
    if (!server_has_queue(server) || is_in_place[cure]) {
        return;
    }
    struct text setting = {0};
    if (endpoint) {
        text_printf(&setting, "endpoints.%s.", endpoint);
    }
    if (cure == CURE_LIFO) {
        queue->order = ORDER_LIFO;
        text_add(&setting, "server.queue.order=lifo");
    } else if (cure == CURE_BOUND) {
        queue->size = server->capacity; /* the last in line waits about as long as one answer */
        text_printf(&setting, "server.queue.size=%lld", (long long)queue->size);
    } else {
        queue->cancel = true;
        text_add(&setting, "server.queue.cancel=true");
    }
    cJSON_AddItemToArray(settings, cJSON_CreateString(setting.data));
    text_free(&setting);
}

static bool is_stuck(const struct figures *mean) {
    return mean->of[FIGURE_COLLAPSED] > 0 || mean->of[FIGURE_UNRECOVERED] > 0;
}

static void try_cure(const struct scenario *scenario, const struct run_options *options,
                     size_t index, enum cure cure, cJSON *cures) {
    struct scenario changed = arm_alone(scenario, index);
    struct row row = *changed.rows;
    struct endpoint endpoints[MOST_ENDPOINTS];
    changed.rows = &row;
    changed.endpoints.items = endpoints;
    cJSON *settings = cJSON_CreateArray();
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        endpoints[i] = ((const struct endpoint *)scenario->endpoints.items)[i];
        if (cure != CURE_BUDGET && (!i || row_uses_all_endpoints(&row))) {
            change_queue(cure, endpoints[i].name, &endpoints[i].server, settings);
        }
    }
    if (cure == CURE_BUDGET) {
        add_budget(&row, settings);
    } else if (!scenario->endpoints.count) {
        change_queue(cure, NULL, &changed.server, settings);
    }
    struct comparison there;
    struct error past_limits;
    if (!settings->child || !comparison_run(&changed, options, &there, &past_limits)) {
        cJSON_Delete(settings);
        return;
    }
    const double *mean = there.summaries->mean.of;
    double runs = (double)scenario->runs;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", cure_names[cure]);
    json_put(json, "set", settings);
    cJSON_AddBoolToObject(json, "cured", !is_stuck(&there.summaries->mean));
    json_put(json, "success_rate", json_figure(mean[FIGURE_SUCCESS_RATE]));
    json_put(json, "recovery_s", json_figure(mean[FIGURE_RECOVERY]));
    json_put(json, "unrecovered_runs", json_figure(round(mean[FIGURE_UNRECOVERED] * runs)));
    json_put(json, "collapsed_runs", json_figure(round(mean[FIGURE_COLLAPSED] * runs)));
    cJSON_AddItemToArray(cures, json);
    comparison_free(&there);
}

void queue_cures_add(const struct scenario *scenario, const struct run_options *options,
                     const struct comparison *comparison, cJSON *rows) {
    if (scenario->classes.count || options->engine == ENGINE_LIVE) {
        return;
    }
    struct run_options in_memory = {ENGINE_MEMORY, options->seed, options->parallel};
    for (size_t i = 0; i < scenario->row_count; i++) {
        const struct figures *mean = &comparison->summaries[i].mean;
        if (is_stuck(mean) && mean->of[FIGURE_QUEUE_WAIT_MEAN] > 0) {
            cJSON *cures = cJSON_AddArrayToObject(cJSON_GetArrayItem(rows, (int)i), "cures");
            for (enum cure cure = 0; cure < CURE_COUNT; cure++) {
                try_cure(scenario, &in_memory, i, cure, cures);
            }
        }
    }
}
