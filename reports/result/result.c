#include "reports/result/result.h"

#include "common/version.h"

#include <math.h>

const char *const DIRECTION_NAMES[] = {"worse", "undecided", "better", "changed",
                                       "added", "removed",   NULL};

static void decode_window(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct other_window *)item = (struct other_window){
        .window = json_string(json, "window", "different"),
        .best = json_string(json, "best", NULL),
        .holds = is_true_at(json, "holds"),
        .success_rate = decode_summary(decoder, json).success_rate,
        .best_success_rate = number_at(json, "best_success_rate"),
        .makespan_vs_oracle = number_at(json, MEASURES[MAKESPAN_VS_ORACLE].path),
    };
}

static struct advice decode_advice(struct decoder *decoder, const cJSON *json) {
    const char *const deciders[] = {[BY_SUCCESS] = MEASURES[SUCCESS].path,
                                    [BY_COLLAPSE] = "collapse",
                                    [BY_LATENCY] = "latency",
                                    [BY_WASTE] = MEASURES[WASTED].path,
                                    [BY_TIE] = "tie",
                                    [NO_TROUBLE] = "no_trouble",
                                    [NO_SUCCESS] = "no_success",
                                    NULL};
    int decider = index_of(json_string(json, "decided_by", ""), deciders);
    const cJSON *beyond_noise = json_get(json, "beyond_noise");
    struct advice advice = {
        .fresh = {json_string(json_get(json, "fresh"), "seed", "?"), number_at(json, "fresh.runs"),
                  number_at(json, "fresh.worst_success")},
        .exists = cJSON_IsObject(json),
        .best = json_string(json, "best", NULL),
        .runner_up = json_string(json, "runner_up", NULL),
        .decided_by = decider < 0 ? BY_SUCCESS : (enum decider)decider,
        .gap = cJSON_IsTrue(beyond_noise)    ? BEYOND_NOISE
               : cJSON_IsFalse(beyond_noise) ? WITHIN_NOISE
                                             : NOISE_UNKNOWN,
    };
    DECODE_LIST(decoder, advice.windows, json, "windows", decode_window);
    return advice;
}

static void decode_change(struct decoder *decoder, const cJSON *json, void *item) {
    (void)decoder;
    int direction = index_of(json_string(json, "change", ""), DIRECTION_NAMES);
    *(struct change *)item = (struct change){
        .name = json_string(json, "name", ""),
        .direction = direction < 0 ? UNCHANGED : (enum direction)direction,
        .point = json_get(json, "values"),
        .figure = json_string(json, "figure", NULL),
        .before = json_get(json, "before"),
        .after = json_get(json, "after"),
    };
}

static struct changes decode_changes(struct decoder *decoder, const cJSON *json) {
    struct changes changes = {cJSON_IsObject(json), is_true_at(json, "regressed")};
    DECODE_LIST(decoder, changes, json, "items", decode_change);
    DECODE_LIST(decoder, changes.notes, json, "notes", decode_string);
    return changes;
}

static struct live decode_live(const cJSON *json) {
    return (struct live){
        .exists = json,
        .spoiled = is_true_at(json, "spoiled"),
        .url = json_string(json, "url", NULL),
        .unfinished_jobs = number_at(json, "unfinished_jobs"),
        .lateness_s = {number_at(json, "lateness_s.p50"), number_at(json, "lateness_s.p99"),
                       number_at(json, "lateness_s.max")},
    };
}

struct result decode_result(struct decoder *decoder, const cJSON *json) {
    double format = number_at(json, "format");
    REQUIRE(decoder, !isnan(format),
            "not a retrylab result: it has no format number; `retrylab run --json` or `--out DIR` "
            "makes one");
    REQUIRE(decoder, format == RESULT_FORMAT,
            "the result has format %g, and retrylab %s reads only format %d", format,
            RETRYLAB_VERSION, RESULT_FORMAT);
    return (struct result){
        .json = json,
        .command = json_string(json, "command", "run"),
        .origin = json_string(json, "origin", NULL),
        .engine = json_get(json, "engine") ? json_string(json, "engine", "-") : NULL,
        .seed = json_string(json, "seed", "-"),
        .program = json_string(json, "program", NULL),
        .reproduce = json_string(json, "reproduce", NULL),
        .runs = number_at(json, "runs"),
        .speed = number_at(json, "speed"),
        .partial = is_true_at(json, "partial"),
        .trace = json_get(json, "trace"),
        .if_retried = json_get(json, "if_retried"),
        .class_traces = json_get(json, "class_traces"),
        .oversize = {number_at(json, "oversize.share"), number_at(json, "oversize.tokens"),
                     number_at(json, "oversize.limit")},
        .cut_line = number_at(json, "cut_line"),
        .scenario = json_get(json, "scenario"),
        .has_classes = cJSON_GetArraySize(array_at(json_get(json, "scenario"), "classes")) > 0,
        .rpm = number_at(json, "limits.rpm"),
        .tpm = number_at(json, "limits.tpm"),
        .rules = array_at(json, "rules"),
        .searched_key = json_string(json, "find", NULL),
        .advice = decode_advice(decoder, json_get(json, "advice")),
        .has_oracle = cJSON_IsObject(json_get(json, "oracle")),
        .oracle = decode_summary(decoder, json_get(json, "oracle")),
        .live = decode_live(json_get(json, "live")),
        .changes = decode_changes(decoder, json_get(json, "changes")),
    };
}

const cJSON *server_at(const cJSON *scenario, int index) {
    const cJSON *endpoints = array_at(scenario, "endpoints");
    bool is_own = !index && !cJSON_GetArraySize(endpoints);
    return json_get(is_own ? scenario : cJSON_GetArrayItem(endpoints, index), "server");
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
