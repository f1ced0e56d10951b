/* Google's two dialects, the Gemini API and Vertex AI, and the API that they share. */
#include "common/times.h"
#include "mockserver/dialects/dialect.h"

#include <ctype.h>
#include <strings.h>

/* Google's generateContent. Each event of a stream is a whole reply that holds the next piece. */

/* Google takes each key in camelCase or in snake_case, and its own SDKs send both. */
static const cJSON *member(const cJSON *object, const char *camel) {
    char snake[32];
    size_t length = 0;
    for (const char *at = camel; *at; at++) {
        if (isupper((unsigned char)*at)) {
            snake[length++] = '_';
        }
        snake[length++] = (char)tolower((unsigned char)*at);
    }
    snake[length] = '\0';
    const cJSON *item = json_get(object, camel);
    return item ? item : json_get(object, snake);
}

static const cJSON *either(const cJSON *object, const char *first, const char *second) {
    return cJSON_IsObject(member(object, first))    ? member(object, first)
           : cJSON_IsObject(member(object, second)) ? member(object, second)
                                                    : NULL;
}

/* An empty list allows all. Only so many are looked at, since each tool is sought in it. */
static bool is_among(const cJSON *names, const char *name) {
    const cJSON *item = cJSON_GetArrayItem(names, 0);
    bool found = !item;
    for (int i = 0; item && !found && i < MOST_TOOLS; item = item->next, i++) {
        found = cJSON_IsString(item) && strcmp(item->valuestring, name) == 0;
    }
    return found;
}

static void read_tools(const cJSON *body, struct api_call *call) {
    const cJSON *config = member(member(body, "toolConfig"), "functionCallingConfig");
    const cJSON *allowed = member(config, "allowedFunctionNames");
    const char *mode = json_string(config, "mode", "");
    JSON_EACH (tool, json_get(body, "tools")) {
        JSON_EACH (function, member(tool, "functionDeclarations")) {
            const char *name = json_string(function, "name", NULL);
            if (name && is_among(allowed, name)) {
                api_add_tool(call, name, either(function, "parametersJsonSchema", "parameters"));
            }
        }
    }
    if (strcasecmp(mode, "ANY") == 0) {
        call->wishes.tool_choice = TOOLS_REQUIRED;
        /* With several names the choice is still the mock's, and with none of them it is a 400. */
        call->wishes.tool_name =
            call->wishes.tool_count ? NULL : cJSON_GetStringValue(cJSON_GetArrayItem(allowed, 0));
    } else if (strcasecmp(mode, "NONE") == 0) {
        call->wishes.tool_choice = TOOLS_NONE;
    }
}

static bool read_request(const cJSON *body, struct api_call *call) {
    const cJSON *contents = json_get(body, "contents");
    if (!contents->child) {
        return api_refuse(call, "contents", "must hold at least one turn");
    }
    JSON_EACH (turn, contents) {
        const cJSON *parts = json_get(turn, "parts");
        if (json_first_with(parts, "functionCall") || json_first_with(parts, "function_call")) {
            call->tool_rounds++;
        } else if (!json_is(turn, "role", "model") && !json_first_with(parts, "functionResponse") &&
                   !json_first_with(parts, "function_response")) {
            call->tool_rounds = 0;
        }
    }
    read_tools(body, call);
    const cJSON *config = member(body, "generationConfig");
    const char *type = cJSON_GetStringValue(member(config, "responseMimeType"));
    const cJSON *most = member(config, "maxOutputTokens");
    call->wishes.json = type && strcmp(type, "application/json") == 0;
    call->wishes.schema = either(config, "responseJsonSchema", "responseSchema");
    return !most || api_read_max_tokens(config, most->string, call);
}

static void write_request(const struct request *request, const char *prompt, struct text *out) {
    put_string(out, "{\"contents\":[{\"role\":\"user\",\"parts\":[{\"text\":", prompt);
    put_integer(out,
                "}]}],\"generationConfig\":{\"maxOutputTokens\":", larger(1, request->max_tokens));
    text_add(out, "}}");
}

static void read_event(const cJSON *event, struct event_reader *reader) {
    const cJSON *candidate = cJSON_GetArrayItem(json_get(event, "candidates"), 0);
    reader->text_events += *json_string(cJSON_GetArrayItem(json_at(candidate, "content.parts"), 0),
                                        "text", "") != '\0';
    reader->finished |= json_string(candidate, "finishReason", NULL) != NULL;
    reader->failed |= cJSON_IsObject(json_get(event, "error"));
}

#define CANDIDATE "{\"candidates\":[{\"index\":0,\"content\":{\"role\":\"model\",\"parts\":["
#define CALL "{\"functionCall\":{\"name\":$tool,\"args\":$arguments}}"
#define NAMES "\"modelVersion\":$model,\"responseId\":\"response-$id\"}"
#define MORE_TO_COME "]}}]," NAMES
#define FINISHED                                                                                   \
    "]},\"finishReason\":\"$stop\"}],\"usageMetadata\":{\"promptTokenCount\":$input,"              \
    "\"candidatesTokenCount\":$output,\"totalTokenCount\":$total}," NAMES

static const struct api generate_content_api = {
    .name = "generate_content",
    .prompt_keys = {"contents", "systemInstruction", "system_instruction", "tools"},
    .read = read_request,
    .reply = {{IF_WORDS, CANDIDATE "{\"text\":$text}" FINISHED},
              {IF_TOOL_CALL, CANDIDATE CALL FINISHED}},
    .piece = {{IF_WORDS, CANDIDATE "{\"text\":$piece}" MORE_TO_COME}},
    .closing = {{IF_TOOL_CALL, CANDIDATE CALL MORE_TO_COME}, /* which comes whole */
                {ALWAYS, CANDIDATE "{\"text\":\"\"}" FINISHED}},
    .failure = {{ALWAYS, "{\"error\":{\"code\":503,\"message\":\"" OVERLOADED
                         "\",\"status\":\"UNAVAILABLE\"}}"}},
    .stop_reasons = {"STOP", "STOP", "SAFETY"},
    .truncated_reason = "MAX_TOKENS",
    .write_request = write_request,
    .read_event = read_event,
};

/* The Gemini API. Every 429 has one message; its details name the limit and hold the hint. Sources:
 * Google's page on rate limits, google-genai's types, and users' logs. */

#define DETAIL(name) "{\"@type\":\"type.googleapis.com/google.rpc." name "\""

static int64_t charge(const struct request *request) {
    return request->input_tokens;
}

/* Google's envelope, left open for `details`. `message` is for a 429. */
static void begin_error(const struct api_error *error, const char *message, struct text *body) {
    static const struct status_words names[] = {
        {400, "INVALID_ARGUMENT"},  {401, "UNAUTHENTICATED"},
        {403, "PERMISSION_DENIED"}, {404, "NOT_FOUND"},
        {409, "ABORTED"},           {429, "RESOURCE_EXHAUSTED"},
        {500, "INTERNAL"},          {503, "UNAVAILABLE"},
        {504, "DEADLINE_EXCEEDED"}, {0},
    };
    put_integer(body, "{\"error\":{\"code\":", error->status);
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
    text_printf(body,
                DETAIL("QuotaFailure") ",\"violations\":[{\"quotaMetric\":\"generativelanguage."
                                       "googleapis.com/generate_content_%s\",\"quotaId\":\"%s\"",
                limit_counts_requests(limit) ? "requests" : "input_token_count", ids[limit]);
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
    begin_error(error,
                "You exceeded your current quota, please check your plan and billing details.",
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

static enum retrylab_code read_error(const cJSON *body) {
    const cJSON *violation =
        cJSON_GetArrayItem(json_first_with(json_at(body, "error.details"), "violations"), 0);
    const char *id = json_string(violation, "quotaId", NULL);
    return !id                                     ? RETRYLAB_NO_CODE
           : json_is(violation, "quotaValue", "0") ? RETRYLAB_QUOTA
           : strstr(id, "Tokens")                  ? RETRYLAB_TOKEN_LIMIT
                                                   : RETRYLAB_REQUEST_LIMIT;
}

static int64_t read_hint(const cJSON *body, int64_t now_unix_us) {
    (void)now_unix_us;
    const char *delay =
        cJSON_GetStringValue(json_first_with(json_at(body, "error.details"), "retryDelay"));
    int64_t hint_us;
    return delay && duration_parse(delay, &hint_us) ? hint_us : UNSET;
}

#define MODEL_ROUTE "/models/" MODEL_IN_PATH

/* The members of a dialect that both have. */
#define GOOGLE_MEMBERS                                                                             \
    .models = {"{\"models\":[",                                                                    \
               "{\"name\":$model,\"supportedGenerationMethods\":[\"generateContent\"]}", "]}",     \
               "models/"},                                                                         \
    .key_header = "x-goog-api-key", .key_prefix = "", .request_id_header = "x-request-id",         \
    .request_id_digits = 32, .read_error = read_error, .framing = &server_sent_events

const struct dialect gemini_dialect = {
    .name = "gemini",
    .prefixes = {"/v1beta", "/v1alpha"},
    .routes = {{MODEL_ROUTE ":generateContent", &generate_content_api, STREAMS_NEVER},
               {MODEL_ROUTE ":streamGenerateContent", &generate_content_api, STREAMS_ALWAYS}},
    .routes_help = "Gemini's /v1beta/models/NAME:generateContent",
    GOOGLE_MEMBERS,
    .call_path = "/v1beta/models/" MODEL_IN_PATH ":generateContent",
    .stream_path = "/v1beta/models/" MODEL_IN_PATH ":streamGenerateContent?alt=sse",
    .hint_place = HINT_IN_BODY,
    .charge = charge,
    .charge_help = "its input",
    .counting = &fixed_windows,
    .overload = CAUSE_503,
    .write_error = write_error,
    .read_hint = read_hint,
    .codes = CODE_BIT(RETRYLAB_REQUEST_LIMIT) | CODE_BIT(RETRYLAB_TOKEN_LIMIT) |
             CODE_BIT(RETRYLAB_QUOTA),
    .url_variables = {{"GOOGLE_GEMINI_BASE_URL", ""}, {"GEMINI_API_BASE", "/v1beta"}},
    .key_variable = "GEMINI_API_KEY",
};

/* Vertex AI: Gemini's API and Claude's, from a shared pool. A 429 has no hint, and does not say
 * whether a limit or the pool ran out. Source: Google Cloud's page on error code 429. */

#define MODEL_PATH "/v1/publishers/google/models/" MODEL_IN_PATH
#define PREFIXES(version) version "/projects/*/locations/*/publishers/*", version "/publishers/*"

static void write_vertex_error(const struct api_error *error, struct text *body) {
    begin_error(error, "Resource exhausted. Please try again later.", body);
    text_add(body, "}}");
}

const struct dialect vertex_dialect = {
    .name = "vertex",
    .prefixes = {PREFIXES("/v1"), PREFIXES("/v1beta1")},
    .routes = {{MODEL_ROUTE ":generateContent", &generate_content_api, STREAMS_NEVER},
               {MODEL_ROUTE ":streamGenerateContent", &generate_content_api, STREAMS_ALWAYS},
               {MODEL_ROUTE ":rawPredict", &messages_api, STREAMS_IF_BODY_ASKS},
               {MODEL_ROUTE ":streamRawPredict", &messages_api, STREAMS_ALWAYS}},
    .routes_help = "Vertex AI's /v1/publishers/google",
    GOOGLE_MEMBERS,
    .call_path = MODEL_PATH ":generateContent",
    .stream_path = MODEL_PATH ":streamGenerateContent?alt=sse",
    .hint_place = HINT_NOWHERE,
    CHARGES_INPUT_AND_OUTPUT,
    .counting = &token_bucket,
    .overload = CAUSE_RATE_LIMIT,
    .write_error = write_vertex_error,
    .url_variables = {{"GOOGLE_VERTEX_BASE_URL", ""}, {"ANTHROPIC_VERTEX_BASE_URL", "/v1"}},
    .key_variable = "GOOGLE_API_KEY",
};
