/* The Gemini API. Every 429 has one message; its details name the limit and hold the hint. Sources:
 * Google's page on rate limits, google-genai's types, and users' logs. */
#include "mockserver/dialects/providers/gemini.h"

#include "common/duration.h"
#include "mockserver/dialects/json_writing.h"

#include <string.h>

#define DETAIL(name) "{\"@type\":\"type.googleapis.com/google.rpc." name "\""

static void write_model(const char *id, struct text *out) {
    struct text name = {0};
    text_printf(&name, "models/%s", id);
    put_string(out, "{\"name\":", name.data);
    text_add(out, ",\"supportedGenerationMethods\":[\"generateContent\"]}");
    text_free(&name);
}

static void write_models(const char *const *ids, struct text *out) {
    for (const char *const *id = ids; *id; id++) {
        text_add(out, id == ids ? "{\"models\":[" : ",");
        write_model(*id, out);
    }
    text_add(out, "]}");
}

const struct model_format gemini_models = {write_model, write_models};

static int64_t charge(const struct request *request) {
    return request->input_tokens;
}

void gemini_begin_error(const struct api_error *error, const char *message, struct text *body) {
    static const struct status_words names[] = {
        {400, "INVALID_ARGUMENT"},  {401, "UNAUTHENTICATED"},
        {403, "PERMISSION_DENIED"}, {404, "NOT_FOUND"},
        {409, "ABORTED"},           {429, "RESOURCE_EXHAUSTED"},
        {500, "INTERNAL"},          {503, "UNAVAILABLE"},
        {504, "DEADLINE_EXCEEDED"}, {0},
    };
    put_number(body, "{\"error\":{\"code\":", error->status);
    if (error->status == 429) {
        put_string(body, ",\"message\":", message);
    } else {
        put_error_message(body, ",\"message\":", error);
    }
    put_string(body, ",\"status\":", status_words_find(names, error->status)->text);
}

/* A quota that waiting does not renew is a daily one of 0. */
static void write_violation(const struct api_error *error, struct text *body) {
    static const char *const ids[LIMIT_SLICE] = {
        [LIMIT_RPM] = "GenerateRequestsPerMinutePerProjectPerModel",
        [LIMIT_TPM] = "GenerateContentInputTokensPerModelPerMinute",
        [LIMIT_ITPM] = "GenerateContentInputTokensPerModelPerMinute",
        [LIMIT_OTPM] = "GenerateContentOutputTokensPerModelPerMinute",
        [LIMIT_RPD] = "GenerateRequestsPerDayPerProjectPerModel",
        [LIMIT_TPD] = "GenerateContentInputTokensPerModelPerDay",
    };
    bool is_spent = error->cause == CAUSE_QUOTA;
    enum limit limit = is_spent ? LIMIT_RPD : error->limit;
    const char *id = ids[limit];
    put_json(body,
             DETAIL("QuotaFailure") ",\"violations\":[{\"quotaMetric\":\"generativelanguage."
                                    "googleapis.com/generate_content_",
             limit_counts_requests(limit) ? "requests" : "input_token_count");
    put_string(body, "\",\"quotaId\":", id);
    put_string(body,
               ",\"quotaDimensions\":{\"location\":\"global\",\"model\":", error->request->model);
    text_add(body, "}");
    if (is_spent || error->has_figures) {
        text_printf(body, ",\"quotaValue\":\"%lld\"", is_spent ? 0 : (long long)error->size);
    }
    text_add(body, "}]}");
}

static void write_error(const struct api_error *error, struct text *body) {
    bool names_limit = cause_is_429(error->cause) && error->cause != CAUSE_SLOW_DOWN;
    gemini_begin_error(
        error, "You exceeded your current quota, please check your plan and billing details.",
        body);
    if (names_limit || error->hint_us != UNSET) {
        text_add(body, ",\"details\":[");
        if (names_limit) {
            write_violation(error, body);
        }
        if (error->hint_us != UNSET) {
            text_printf(body, "%s" DETAIL("RetryInfo") ",\"retryDelay\":\"%llds\"}",
                        names_limit ? "," : "", (long long)(error->hint_us / SECOND_US));
        }
        text_add(body, "]");
    }
    text_add(body, "}}");
}

/* The value at `key` in the first detail that has one. */
static const cJSON *find_detail(const cJSON *body, const char *key) {
    const cJSON *details = json_at(body, "error.details");
    const cJSON *detail;
    cJSON_ArrayForEach (detail, details) {
        if (json_get(detail, key)) {
            return json_get(detail, key);
        }
    }
    return NULL;
}

bool gemini_read_error(const cJSON *body, struct retrylab_reply *reply) {
    const cJSON *violation = cJSON_GetArrayItem(find_detail(body, "violations"), 0);
    const char *id = json_string(violation, "quotaId", NULL);
    if (id) {
        reply->code = strcmp(json_string(violation, "quotaValue", ""), "0") == 0 ? RETRYLAB_QUOTA
                      : strstr(id, "Tokens") ? RETRYLAB_TOKEN_LIMIT
                                             : RETRYLAB_REQUEST_LIMIT;
    }
    return id;
}

static int64_t read_hint(const cJSON *body, int64_t now_unix_us) {
    (void)now_unix_us;
    const char *delay = cJSON_GetStringValue(find_detail(body, "retryDelay"));
    int64_t hint_us;
    return delay && duration_parse(delay, &hint_us) ? hint_us : UNSET;
}

const struct dialect gemini_dialect = {
    .name = "gemini",
    .prefixes = (const char *const[]){"/v1beta", "/v1alpha", NULL},
    .routes = (const struct api_route[]){GEMINI_ROUTES, {0}},
    .routes_help = "Gemini's /v1beta/models/NAME:generateContent",
    .models = &gemini_models,
    .call_path = "/v1beta/models/" MODEL_IN_PATH ":generateContent",
    .stream_path = "/v1beta/models/" MODEL_IN_PATH ":streamGenerateContent?alt=sse",
    .key_header = "x-goog-api-key",
    .key_prefix = "",
    .request_id_header = "x-request-id",
    .request_id_digits = 32,
    .rate_headers = &no_rate_headers,
    .hint_place = HINT_IN_BODY,
    .charge = charge,
    .charge_help = "its input",
    .counting = &fixed_windows,
    .overload = CAUSE_503,
    .write_error = write_error,
    .read_error = gemini_read_error,
    .read_hint = read_hint,
    .codes = CODE_BIT(RETRYLAB_REQUEST_LIMIT) | CODE_BIT(RETRYLAB_TOKEN_LIMIT) |
             CODE_BIT(RETRYLAB_QUOTA),
    .framing = &server_sent_events,
    .url_variables = (const struct url_variable[]){{"GOOGLE_GEMINI_BASE_URL", ""},
                                                   {"GEMINI_API_BASE", "/v1beta"},
                                                   {0}},
    .key_variable = "GEMINI_API_KEY",
};
