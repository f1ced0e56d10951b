#include "reports/result/explain.h"

#include <string.h>

const char *const LOG_SERIES_KEYS[] = {"jobs", "retries", "refused", "failed", "reproduced"};

static struct happened decode_happened(struct decoder *decoder, const cJSON *json) {
    REQUIRE(decoder, cJSON_IsObject(json), "happened must be an object");
    struct happened happened = {
        .jobs = number_at(json, "jobs"),
        .attempts = number_at(json, "attempts"),
        .retries = number_at(json, "retries"),
        .refused = number_at(json, "refused"),
        .failed = number_at(json, "failed"),
        .lost_jobs = number_at(json, "lost_jobs"),
        .span_s = number_at(json, "span_s"),
        .knows_retries = is_true_at(json, "knows_retries"),
        .bin_s = number_at(json, "timeline.bin_s"),
    };
    for (size_t i = 0; i < LOG_SERIES; i++) {
        DECODE_LIST(decoder, happened.series[i], json_get(json, "timeline"), LOG_SERIES_KEYS[i],
                    decode_number);
    }
    return happened;
}

static void decode_shape(struct decoder *decoder, const cJSON *json, void *item) {
    REQUIRE(decoder, json_string(json, "key", NULL), "must be an object with a key");
    *(struct limit_shape *)item = (struct limit_shape){
        .key = json_string(json, "key", ""),
        .value = number_at(json, "value"),
        .window = json_string(json, "window", ""),
        .period_s = number_at(json, "period_s"),
        .burst = number_at(json, "burst"),
    };
}

static void decode_limit(struct decoder *decoder, const cJSON *json, void *item) {

    struct fitted_limit *limit = item;
    *limit = (struct fitted_limit){
        .low = number_at(json, "low"),
        .high = number_at(json, "high"),
        .phase_s = number_at(json, "phase_s"),
        .count_failed = json_get(json, "count_failed"),
        .charge = json_string(json, "charge", NULL),
        .from_headers = strcmp(json_string(json, "source", ""), "headers") == 0,
        .certain = is_true_at(json, "certain"),
        .refusals = number_at(json, "refusals"),
    };
    decode_shape(decoder, json, &limit->shape);
    DECODE_LIST(decoder, limit->rivals, json, "rivals", decode_shape);
}

static void decode_cause(struct decoder *decoder, const cJSON *json, void *item) {
    REQUIRE(decoder, json_string(json, "sentence", NULL), "must be an object with a sentence");
    *(struct log_cause *)item =
        (struct log_cause){json_string(json, "kind", ""), json_string(json, "sentence", "")};
}

static struct log_outcome decode_outcome(const cJSON *json) {
    return (struct log_outcome){number_at(json, figure_specs[FIGURE_SUCCESS_RATE].path),
                                number_at(json, "attempts"), number_at(json, "refused"),
                                number_at(json, "p99_s")};
}

static void decode_cure(struct decoder *decoder, const cJSON *json, void *item) {
    REQUIRE(decoder, json_string(json, "change", NULL), "must be an object with a change");
    *(struct ranked_cure *)item = (struct ranked_cure){
        .change = json_string(json, "change", ""),
        .json = json,
        .is_strategy = strcmp(json_string(json, "kind", ""), "strategy") == 0,
        .flags = json_string(json, "flags", ""),
        .cost = json_string(json, "cost", NULL),
        .jobs_saved = number_at(json, "jobs_saved"),
        .outcome = decode_outcome(json),
        .other_success_rate = number_at(json, "other_success_rate"),
        .makespan_vs_oracle = number_at(json, "makespan_vs_oracle"),
    };
}

void decode_explained_log(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    const cJSON *twin = json_get(json, "twin");
    struct explained_log *log = decoder_allocate(decoder, 1, sizeof *log);
    *log = (struct explained_log){
        .happened = decode_happened(decoder, json_get(json, "happened")),
        .fit = {number_at(json, "fit.held_out"), number_at(json, "fit.reproduced"),
                number_at(json, "fit.refused"), number_at(json, "fit.reproduced_refused"),
                number_at(json, "fit.unexplained")},
        .least_rpm = number_at(json, "at_least.rpm"),
        .least_tpm = number_at(json, "at_least.tpm"),
        .twin = {.exists = cJSON_IsObject(twin),
                 .reproduces = is_true_at(twin, "reproduces"),
                 .client = json_string(twin, "client", "?"),
                 .saved = json_string(json, "saved", NULL),
                 .real = decode_outcome(json_get(twin, "real")),
                 .simulated = decode_outcome(json_get(twin, "simulated"))},
    };
    /* A log that shows neither a failure nor a lower bound has no outcomes at all. */
    log->happened.knows_outcomes =
        log->happened.refused > 0 || log->happened.failed > 0 || json_get(json, "at_least");
    DECODE_LIST(decoder, log->notes, json, "notes", decode_string);
    DECODE_LIST(decoder, log->limits, json, "limits", decode_limit);
    DECODE_LIST(decoder, log->causes, json, "causes", decode_cause);
    DECODE_LIST(decoder, log->cures, json, "cures", decode_cure);
    result->details = log;
}
