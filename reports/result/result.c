#include "reports/result/result.h"

#include "common/version.h"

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

const cJSON *counts_at(const cJSON *json, const char *key) {
    return cJSON_IsObject(json_get(json, key)) ? json_get(json, key) : NULL;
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
        .replies = counts_at(json, "replies"),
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
        .bottleneck = json_string(json_get(json, "bottleneck"), "key", ""),
        .json = json,
        .deployable = !cJSON_IsFalse(json_get(json, "deployable")),
        .timeline = decode_timeline(decoder, json_get(json, "timeline")),
        .observed = is_true_at(json, "observed"),
    };
    const char *separator = row->class ? strstr(row->name, CLASS_SEPARATOR) : NULL;
    row->arm = separator    ? separator + strlen(CLASS_SEPARATOR)
               : row->class ? "all classes"
                            : row->name;
    decode_figures(decoder, json, row);
    DECODE_LIST(decoder, row->endpoints, json, "endpoints", decode_endpoint);
    require_list(decoder, json, "latency_curve");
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

void decode_rows(struct decoder *decoder, const cJSON *json, struct result_rows *rows) {
    DECODE_LIST(decoder, *rows, json, "strategies", decode_row);
    DECODE_LIST(decoder, rows->expectations, json, "expectations", decode_expectation);
}

const char *const VERDICT_NAMES[] = {"skip", "pass", "inconclusive", "warn", "fail", NULL};

const char *const DIRECTION_NAMES[] = {"worse", "undecided", "better", "changed",
                                       "added", "removed",   NULL};

cJSON *part_at(const cJSON *scenario, const char *list, const char *key, int index) {
    const cJSON *items = array_at(scenario, list);
    return json_get(
        index || cJSON_GetArraySize(items) ? cJSON_GetArrayItem(items, index) : scenario, key);
}

static bool is_steady(const cJSON *scenario) {
    const cJSON *workload;
    int count = 0;
    while ((workload = part_at(scenario, "classes", "workload", count)) &&
           (number_at(workload, "rate") > 0 || cJSON_GetArraySize(array_at(workload, "load")))) {
        count++;
    }
    return count && !workload;
}

struct result decode_result(struct decoder *decoder, const cJSON *json) {
    double format = number_at(json, "format");
    REQUIRE(decoder, !isnan(format),
            "not a retrylab result: it has no format number; `retrylab run --json` or `--out DIR` "
            "makes one");
    REQUIRE(decoder, format == RESULT_FORMAT,
            "the result has format %g, and retrylab %s reads only format %d", format,
            RETRYLAB_VERSION, RESULT_FORMAT);
    const cJSON *changes = json_get(json, "changes");
    require_list(decoder, changes, "items");
    require_list(decoder, changes, "notes");
    return (struct result){
        .json = json,
        .command = json_string(json, "command", "run"),
        .origin = json_string(json, "origin", NULL),
        .engine = json_get(json, "engine") ? json_string(json, "engine", "-") : NULL,
        .seed = json_string(json, "seed", "-"),
        .program = json_string(json, "program", NULL),
        .runs = number_at(json, "runs"),
        .speed = number_at(json, "speed"),
        .partial = is_true_at(json, "partial"),
        .scenario = json_get(json, "scenario"),
        .has_classes = cJSON_GetArraySize(array_at(json_get(json, "scenario"), "classes")) > 0,
        .is_steady = is_steady(json_get(json, "scenario")),
        .rules = array_at(json, "rules"),
        .searched_key = json_string(json, "find", NULL),
        .changes = cJSON_IsObject(changes) ? changes : NULL,
    };
}

void describe_run(const struct result *result, struct text *out) {
    text_add(out, result->origin ? result->origin : "unnamed scenario");
    if (!result->engine) {
        return;
    }
    text_printf(out, ": engine %s, seed %s, %s run%s", result->engine, result->seed,
                figure_exact(result->runs).text, plural(result->runs));
    if (result->speed > 0 && result->speed != 1) {
        text_printf(out, ", speed %g", result->speed);
    }
    text_add(out, result->partial ? ", partial" : "");
}

const char *strategy_colour(size_t index) {
    /* Okabe and Ito's colour-blind-safe set less black and yellow; Tol's indigo, wine and olive. */
    static const char *const COLOURS[COLOUR_COUNT] = {"#0072B2", "#E69F00", "#009E73",
                                                      "#CC79A7", "#56B4E9", "#D55E00",
                                                      "#332288", "#882255", "#999933"};
    return COLOURS[index % COLOUR_COUNT];
}

struct roster roster_make(const struct result *result, size_t label_columns) {
    struct roster roster = {0};
    for (size_t i = 0; i < result->names.count; i++) {
        const char *name = result->names.items[i];
        bool repeated = index_of(name, (const char *const *)result->names.items) < (int)i;
        roster.numbered |= repeated || columns_of(name) > label_columns || has_unseen_parts(name);
    }
    for (size_t i = 0; i < result->names.count; i++) {
        struct text label = {0};
        if (roster.numbered) {
            text_printf(&label, "#%zu ", i + 1);
        }
        size_t room = label_columns > label.length ? label_columns - label.length : 1;
        add_shortened(&label, result->names.items[i], room);
        strings_add(&roster.labels, "%s", text_string(&label));
        text_free(&label);
    }
    return roster;
}
