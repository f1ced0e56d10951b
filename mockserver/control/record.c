#include "mockserver/control/record.h"

#include "common/calendar.h"

#define RECORD_START "{\"format\":1,\"request\":"

static const char *record_cause(const struct record *record) {
    return record->api ? cause_names[record->cause] : "invalid";
}

static void add_seconds(struct text *out, const char *key, int64_t time_us, bool known) {
    if (!known) {
        text_printf(out, ",\"%s\":null", key);
        return;
    }
    long long size_us = time_us < 0 ? -time_us : time_us;
    text_printf(out, ",\"%s\":%s%lld.%06lld", key, time_us < 0 ? "-" : "", size_us / 1000000,
                size_us % 1000000);
}

static void add_count(struct text *out, const char *key, int64_t count) {
    text_printf(out, count == UNSET ? ",\"%s\":null" : ",\"%s\":%lld", key, (long long)count);
}

static void add_flag(struct text *out, const char *key, bool flag) {
    text_printf(out, ",\"%s\":%s", key, flag ? "true" : "false");
}

static void add_string(struct text *out, const char *key, const char *string) {
    text_printf(out, ",\"%s\":", key);
    if (string && *string) {
        text_add_json(out, string);
    } else {
        text_add(out, "null");
    }
}

static void add_allowance(struct text *out, const char *limit_key, const char *remaining_key,
                          struct retrylab_allowance allowance) {
    add_count(out, limit_key, allowance.limit > 0 ? allowance.limit : UNSET);
    add_count(out, remaining_key, allowance.limit > 0 ? allowance.remaining : UNSET);
}

/* Each endpoint numbers its own keys and has its own limits, so readers must keep them apart. */
static void add_key(struct text *out, const struct record *record) {
    struct text label = {0};
    text_add(&label, record->endpoint ? record->endpoint : "");
    if (record->key_number) {
        text_printf(&label, "%skey-%zu", record->endpoint ? "/" : "", record->key_number);
    }
    add_string(out, "key", text_string(&label));
    text_free(&label);
}

static const char *refuser_of(const struct record *record) {
    static const char *const names[LIMIT_SLICE] = {
        [LIMIT_RPM] = "rpm",   [LIMIT_TPM] = "tpm", [LIMIT_ITPM] = "itpm",
        [LIMIT_OTPM] = "otpm", [LIMIT_RPD] = "rpd", [LIMIT_TPD] = "tpd"};
    bool by_limit = record->cause == CAUSE_RATE_LIMIT || record->cause == CAUSE_TOO_LARGE;
    return by_limit && !record->injected ? names[limit_whole(record->limit)] : NULL;
}

void record_write(const struct record *record, struct text *out) {
    text_printf(out, RECORD_START "%llu,\"time\":\"", (unsigned long long)record->number);
    iso_time_format(out, record->unix_us);
    text_add(out, "\"");
    add_seconds(out, "time_s", record->unix_us, true);
    add_string(out, "endpoint", record->endpoint);
    add_key(out, record);
    text_printf(out, record->api ? ",\"call\":\"%012llx\"" : ",\"call\":null",
                (unsigned long long)record->call);
    add_string(out, "api", record->api);
    add_string(out, "model", record->model);
    add_flag(out, "stream", record->request.stream);
    add_count(out, "status", record->status ? record->status : UNSET);
    add_string(out, "cause", record_cause(record));
    add_string(out, "refused_by", refuser_of(record));
    add_flag(out, "injected", record->injected);
    add_seconds(out, "hint_s", record->hint_us, record->hinted);
    add_flag(out, "early", record->early);
    add_count(out, "sdk_retry", record->sdk_retry);
    add_count(out, "input_tokens", record->request.input_tokens);
    add_count(out, "output_tokens", record->request.output_tokens);
    add_count(out, "max_tokens",
              record->request.max_tokens > 0 ? record->request.max_tokens : UNSET);
    add_count(out, "charge", request_charge(&record->request));
    add_count(out, "delivered", record->delivered_tokens);
    add_allowance(out, "limit_requests", "remaining_requests", record->requests);
    add_allowance(out, "limit_tokens", "remaining_tokens", record->tokens);
    add_seconds(out, "duration_s", record->duration_us, true);
    add_seconds(out, "queue_s", record->queue_us, record->has_queue);
    add_flag(out, "abandoned", record->abandoned);
    text_add(out, "}");
}

bool record_is_cut_short(const char *line) {
    if (!*line || !(starts_with(line, RECORD_START) || starts_with(RECORD_START, line))) {
        return false;
    }
    cJSON *whole = cJSON_Parse(line);
    bool cut = !whole;
    cJSON_Delete(whole);
    return cut;
}
