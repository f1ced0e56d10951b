#include "reports/result/row.h"

#include <math.h>
#include <string.h>

const char *const SERIES_KEYS[SERIES_COUNT] = {"sent",   "served",        "refused",
                                               "failed", "served_tokens", "cancelled"};

const struct result_row NO_ROW = {.name = "",
                                  .arm = "",
                                  .bottleneck = "",
                                  .deployable = true,
                                  .mean = {[0 ... FIGURE_REPLIES - 1] = NAN},
                                  .ci95 = {[0 ... FIGURE_REPLIES - 1] = NAN},
                                  .worst = {[0 ... FIGURE_REPLIES - 1] = NAN}};

const struct result_row *row_named(struct result_rows rows, const char *name) {
    const struct result_row *row = FIND_NAMED(rows, name);
    return row ? row : &NO_ROW;
}

const struct result_row *arm_row(struct result_rows rows, const char *arm) {
    const struct result_row *worst = &NO_ROW;
    FOR_EACH (row, rows) {
        if (arm && strcmp(row->arm, arm) == 0 &&
            !(row->mean[FIGURE_SUCCESS_RATE] >= worst->mean[FIGURE_SUCCESS_RATE])) {
            worst = row;
        }
    }
    return worst;
}

const struct result_row *row_at(struct result_rows rows, size_t index) {
    return index < rows.count ? &rows.items[index] : &NO_ROW;
}

static double decode_figure(struct decoder *decoder, const cJSON *json, const char *prefix,
                            const char *path) {
    double figure = number_at(json, path);
    REQUIRE(decoder, figure >= 0 || is_absent(json_at(json, path)),
            "%s%s must be null or a number, 0 or more", prefix, path);
    return figure;
}

struct row_summary decode_summary(struct decoder *decoder, const cJSON *json) {
    return (struct row_summary){
        .success_rate = decode_figure(decoder, json, "", figure_specs[FIGURE_SUCCESS_RATE].path),
        .p99_s = decode_figure(decoder, json, "", "p99_s"),
        .wasted_calls = decode_figure(decoder, json, "", figure_specs[FIGURE_WASTED_CALLS].path),
        .makespan_s = decode_figure(decoder, json, "", figure_specs[FIGURE_MAKESPAN].path)};
}

static struct counts decode_counts(struct decoder *decoder, const cJSON *json) {
    if (!cJSON_IsObject(json)) {
        return (struct counts){0};
    }
    struct count *items =
        decoder_allocate(decoder, (size_t)cJSON_GetArraySize(json), sizeof *items);
    size_t count = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, json) {
        items[count++] = (struct count){item->string, cJSON_GetNumberValue(item)};
    }
    return (struct counts){items, count, .are_known = true};
}

static void decode_percentile(struct decoder *decoder, const cJSON *pair, void *item) {
    struct percentile *percentile = item;
    decode_number(decoder, cJSON_GetArrayItem(pair, 0), &percentile->percent);
    decode_number(decoder, cJSON_GetArrayItem(pair, 1), &percentile->latency_s);
}

static struct shown_timeline decode_timeline(struct decoder *decoder, const cJSON *json) {
    struct shown_timeline timeline = {.run = number_at(json, "run"),
                                      .bin_s = number_at(json, "bin_s")};
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        DECODE_LIST(decoder, timeline.series[series], json, SERIES_KEYS[series], decode_number);
    }
    DECODE_LIST(decoder, timeline.queue_wait_s, json, "queue_wait_s", decode_number);
    return timeline;
}

static void decode_endpoint(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct endpoint_share *)item = (struct endpoint_share){
        .name = json_string(json, "name", ""),
        .attempts = decode_figure(decoder, json, "", figure_specs[FIGURE_ATTEMPTS].path),
        .cancelled_calls = decode_figure(decoder, json, "", figure_specs[FIGURE_CANCELLED].path),
        .cost = decode_figure(decoder, json, "", figure_specs[FIGURE_COST].path),
        .replies = decode_counts(decoder, json_get(json, "replies")),
        .timeline = decode_timeline(decoder, json_get(json, "timeline")),
    };
}

static void decode_figures(struct decoder *decoder, const cJSON *json, struct result_row *row) {
    double success = number_at(json, figure_specs[FIGURE_SUCCESS_RATE].path);
    REQUIRE(decoder, (success >= 0 && success <= 1) || (row->observed && isnan(success)),
            "%s must be a number from 0 to 1", figure_specs[FIGURE_SUCCESS_RATE].path);
    for (enum figure_id id = 0; id < FIGURE_REPLIES; id++) {
        const char *path = figure_specs[id].path;
        row->mean[id] = figure_specs[id].unit >= UNIT_FLAG ? is_true_at(json, path)
                                                           : decode_figure(decoder, json, "", path);
        row->ci95[id] = decode_figure(decoder, json_get(json, "ci95"), "ci95.", path);
        row->worst[id] = decode_figure(decoder, json_get(json, "worst"), "worst.", path);
        DECODE_LIST(decoder, row->by_run[id], json_get(json, "by_run"), path, decode_number);
    }
}

void decode_row(struct decoder *decoder, const cJSON *json, void *item) {
    const char *name = require_string(decoder, json, "name");
    struct result_row *row = item;
    *row = (struct result_row){
        .name = name,
        .class = json_string(json, "class", NULL),
        .strategy = json_string(json, "strategy", NULL),
        .bottleneck = json_string(json_get(json, "bottleneck"), "key", ""),
        .json = json,
        .deployable = !cJSON_IsFalse(json_get(json, "deployable")),
        .gave_up = decode_counts(decoder, json_get(json, "gave_up")),
        .replies = decode_counts(decoder, json_get(json, "replies")),
        .lost_to = decode_counts(decoder, json_get(json, "lost_to")),
        .refused_by = decode_counts(decoder, json_get(json, "refused_by")),
        .timeline = decode_timeline(decoder, json_get(json, "timeline")),
        .observed = is_true_at(json, "observed"),
    };
    const char *separator = row->class ? strstr(row->name, CLASS_SEPARATOR) : NULL;
    row->arm = separator    ? separator + strlen(CLASS_SEPARATOR)
               : row->class ? "all classes"
                            : row->name;
    decode_figures(decoder, json, row);
    DECODE_LIST(decoder, row->endpoints, json, "endpoints", decode_endpoint);
    DECODE_LIST(decoder, row->latency_curve, json, "latency_curve", decode_percentile);
}

static void decode_expectation(struct decoder *decoder, const cJSON *json, void *item) {
    REQUIRE(decoder, json_string(json, "rule", NULL) && cJSON_IsBool(json_get(json, "passed")),
            "must have a rule, and passed as true or false");
    *(struct expectation *)item = (struct expectation){
        .rule = json_string(json, "rule", ""),
        .strategy = json_string(json, "strategy", ""),
        .field = json_string(json, "field", "the figure"),
        .observed = number_at(json, "observed"),
        .passed = is_true_at(json, "passed"),
    };
}

void decode_rows(struct decoder *decoder, const cJSON *json, struct result_rows *rows,
                 struct expectations *expectations) {
    DECODE_LIST(decoder, *rows, json, "strategies", decode_row);
    DECODE_LIST(decoder, *expectations, json, "expectations", decode_expectation);
}
