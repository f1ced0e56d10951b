#include "reports/result/details.h"

const char *const LOG_SERIES_KEYS[] = {"jobs", "retries", "refused", "failed", "reproduced"};

static void decode_rival(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct log_item *)item = (struct log_item){require_string(decoder, json, "key"), json};
}

static void decode_limit(struct decoder *decoder, const cJSON *json, void *item) {
    decode_rival(decoder, json, item);
    DECODE_LIST(decoder, ((struct log_item *)item)->rivals, json, "rivals", decode_rival);
}

static void decode_cause(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct log_item *)item = (struct log_item){require_string(decoder, json, "sentence"), json};
}

static void decode_cure(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct log_item *)item = (struct log_item){require_string(decoder, json, "change"), json};
}

void decode_explained_log(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    const cJSON *timeline = json_at(json, "happened.timeline");
    struct explained_log *log = decoder_allocate(decoder, 1, sizeof *log);
    REQUIRE(decoder, cJSON_IsObject(json_get(json, "happened")), "happened must be an object");
    log->bin_s = number_at(timeline, "bin_s");
    for (size_t i = 0; i < LOG_SERIES; i++) {
        DECODE_LIST(decoder, log->series[i], timeline, LOG_SERIES_KEYS[i], decode_number);
    }
    require_list(decoder, json, "notes");
    DECODE_LIST(decoder, log->limits, json, "limits", decode_limit);
    DECODE_LIST(decoder, log->causes, json, "causes", decode_cause);
    DECODE_LIST(decoder, log->cures, json, "cures", decode_cure);
    result->details = log;
}
