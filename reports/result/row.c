#include "reports/result/row.h"

#include <math.h>

const char *const SERIES_KEYS[SERIES_COUNT] = {"sent",   "served",        "refused",
                                               "failed", "served_tokens", "cancelled"};

const struct row NO_ROW = {.name = "",
                           .deployable = true,
                           .mean = {[0 ... MEASURE_COUNT - 1] = NAN},
                           .ci95 = {[0 ... MEASURE_COUNT - 1] = NAN},
                           .worst = {[0 ... MEASURE_COUNT - 1] = NAN}};

const struct row *row_named(struct rows rows, const char *name) {
    const struct row *row = FIND_NAMED(rows, name);
    return row ? row : &NO_ROW;
}

const struct row *row_at(struct rows rows, size_t index) {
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
        .success_rate = decode_figure(decoder, json, "", summary_key(SUCCESS)),
        .p99_s = decode_figure(decoder, json, "", summary_key(P99)),
        .wasted_calls = decode_figure(decoder, json, "", summary_key(WASTED)),
        .makespan_s = decode_figure(decoder, json, "", summary_key(MAKESPAN))};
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

static struct timeline decode_timeline(struct decoder *decoder, const cJSON *json) {
    struct timeline timeline = {.run = number_at(json, "run"), .bin_s = number_at(json, "bin_s")};
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        DECODE_LIST(decoder, timeline.series[series], json, SERIES_KEYS[series], decode_number);
    }
    DECODE_LIST(decoder, timeline.queue_wait_s, json, "queue_wait_s", decode_number);
    return timeline;
}

static void decode_endpoint(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct endpoint_share *)item = (struct endpoint_share){
        .name = json_string(json, "name", ""),
        .attempts = decode_figure(decoder, json, "", MEASURES[ATTEMPTS].path),
        .cancelled_calls = decode_figure(decoder, json, "", MEASURES[CANCELLED].path),
        .cost = decode_figure(decoder, json, "", MEASURES[COST].path),
        .replies = decode_counts(decoder, json_get(json, "replies")),
        .timeline = decode_timeline(decoder, json_get(json, "timeline")),
    };
}

static void decode_cure(struct decoder *decoder, const cJSON *json, void *item) {
    struct queue_cure *cure = item;
    *cure = (struct queue_cure){
        .name = json_string(json, "name", ""),
        .cured = is_true_at(json, "cured"),
        .success_rate = decode_figure(decoder, json, "", MEASURES[SUCCESS].path),
        .recovery_s = decode_figure(decoder, json, "", MEASURES[RECOVERY].path),
        .unrecovered_runs = decode_figure(decoder, json, "", MEASURES[UNRECOVERED].path),
    };
    DECODE_LIST(decoder, cure->settings, json, "set", decode_string);
}

static void decode_figures(struct decoder *decoder, const cJSON *json, struct row *row) {
    double success = number_at(json, MEASURES[SUCCESS].path);
    REQUIRE(decoder, (success >= 0 && success <= 1) || (row->observed && isnan(success)),
            "%s must be a number from 0 to 1", MEASURES[SUCCESS].path);
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        const char *path = MEASURES[id].path;
        row->mean[id] = decode_figure(decoder, json, "", path);
        row->ci95[id] = decode_figure(decoder, json_get(json, "ci95"), "ci95.", path);
        row->worst[id] = decode_figure(decoder, json_get(json, "worst"), "worst.", path);
        DECODE_LIST(decoder, row->by_run[id], json_get(json, "by_run"), path, decode_number);
    }
}

void decode_row(struct decoder *decoder, const cJSON *json, void *item) {
    REQUIRE(decoder, json_string(json, "name", NULL), "must be an object with a name");
    const cJSON *bottleneck = json_get(json, "bottleneck");
    struct row *row = item;
    *row = (struct row){
        .name = json_string(json, "name", ""),
        .class = json_string(json, "class", NULL),
        .strategy = json_string(json, "strategy", NULL),
        .deployable = !cJSON_IsFalse(json_get(json, "deployable")),
        .gave_up = decode_counts(decoder, json_get(json, "gave_up")),
        .replies = decode_counts(decoder, json_get(json, "replies")),
        .lost_to = decode_counts(decoder, json_get(json, "lost_to")),
        .refused_by = decode_counts(decoder, json_get(json, "refused_by")),
        .timeline = decode_timeline(decoder, json_get(json, "timeline")),
        .long_run = {.applies = json_get(json, "long_run"),
                     .falls_behind = is_true_at(json, "long_run.falls_behind"),
                     .overdraws = is_true_at(json, "long_run.overdraws"),
                     .utilisation = number_at(json, "long_run.utilisation")},
        .bottleneck = {.key = json_string(bottleneck, "key", ""),
                       .workers = number_at(bottleneck, "workers"),
                       .lifted = decode_summary(decoder, bottleneck)},
        .observed = is_true_at(json, "observed"),
        .early_retries = number_at(json, "early_retries"),
        .never_sent = number_at(json, "never_sent"),
        .exit_status = number_at(json, "exit.status"),
        .exit_output = json_string(json_get(json, "exit"), "output", ""),
    };
    decode_figures(decoder, json, row);
    DECODE_LIST(decoder, row->endpoints, json, "endpoints", decode_endpoint);
    DECODE_LIST(decoder, row->cures, json, "cures", decode_cure);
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

void decode_rows(struct decoder *decoder, const cJSON *json, struct rows *rows,
                 struct expectations *expectations) {
    DECODE_LIST(decoder, *rows, json, "strategies", decode_row);
    DECODE_LIST(decoder, *expectations, json, "expectations", decode_expectation);
}
