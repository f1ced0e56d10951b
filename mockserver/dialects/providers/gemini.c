/* The Gemini API. Every 429 has one message; its details name the limit and hold the hint. Sources:
 * Google's page on rate limits, google-genai's types, and users' logs. */
#include "mockserver/dialects/providers/gemini.h"

#include "common/duration.h"
#include "mockserver/dialects/api.h"

#include <ctype.h>
#include <string.h>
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
    const cJSON *tool;
    cJSON_ArrayForEach (tool, json_get(body, "tools")) {
        const cJSON *function;
        cJSON_ArrayForEach (function, member(tool, "functionDeclarations")) {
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
    const cJSON *turn;
    cJSON_ArrayForEach (turn, contents) {
        const cJSON *parts = json_get(turn, "parts");
        if (json_first_with(parts, "functionCall") || json_first_with(parts, "function_call")) {
            call->wishes.tool_rounds++;
        } else if (!json_is(turn, "role", "model") && !json_first_with(parts, "functionResponse") &&
                   !json_first_with(parts, "function_response")) {
            call->wishes.tool_rounds = 0;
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

#define CANDIDATE "{\"candidates\":[{\"index\":0,\"content\":{\"role\":\"model\",\"parts\":["
#define CALL "{\"functionCall\":{\"name\":$tool,\"args\":$arguments}}"
#define NAMES "\"modelVersion\":$model,\"responseId\":\"response-$id\"}"
#define MORE_TO_COME "]}}]," NAMES
#define FINISHED                                                                                   \
    "]},\"finishReason\":\"$stop\"}],\"usageMetadata\":{\"promptTokenCount\":$input,"              \
    "\"candidatesTokenCount\":$output,\"totalTokenCount\":$total}," NAMES

static const struct reply_row reply[] = {
    {IF_WORDS, CANDIDATE "{\"text\":$text}" FINISHED},
    {IF_TOOL_CALL, CANDIDATE CALL FINISHED},
    {0},
};

static const struct reply_row piece[] = {
    {IF_WORDS, CANDIDATE "{\"text\":$piece}" MORE_TO_COME},
    {0},
};

static const struct reply_row closing[] = {
    {IF_TOOL_CALL, CANDIDATE CALL MORE_TO_COME}, /* which comes whole */
    {ALWAYS, CANDIDATE "{\"text\":\"\"}" FINISHED},
    {0},
};

static const struct reply_row failure[] = {
    {ALWAYS,
     "{\"error\":{\"code\":503,\"message\":\"" OVERLOADED "\",\"status\":\"UNAVAILABLE\"}}"},
    {0},
};

static struct event_meaning read_event(const cJSON *event, const char *data) {
    (void)data;
    const cJSON *candidate = cJSON_GetArrayItem(json_get(event, "candidates"), 0);
    return (struct event_meaning){
        .has_text =
            *json_string(cJSON_GetArrayItem(json_at(candidate, "content.parts"), 0), "text", ""),
        .finishes = json_string(candidate, "finishReason", NULL),
        .fails = cJSON_IsObject(json_get(event, "error")),
    };
}

const struct api generate_content_api = {
    .name = "generate_content",
    .prompt_keys =
        (const char *const[]){"contents", "systemInstruction", "system_instruction", "tools", NULL},
    .read = read_request,
    .reply = reply,
    .stream = &(const struct api_stream){NULL, piece, closing, failure},
    .stop_reasons = {"STOP", "STOP", "SAFETY"},
    .truncated_reason = "MAX_TOKENS",
    .write_request = write_request,
    .read_event = read_event,
};

/* The dialect. */

#define DETAIL(name) "{\"@type\":\"type.googleapis.com/google.rpc." name "\""

const struct model_format gemini_models = {
    "{\"models\":[", "{\"name\":$model,\"supportedGenerationMethods\":[\"generateContent\"]}", "]}",
    "models/"};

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
    return json_first_with(json_at(body, "error.details"), key);
}

enum retrylab_code gemini_read_error(const cJSON *body) {
    const cJSON *violation = cJSON_GetArrayItem(find_detail(body, "violations"), 0);
    const char *id = json_string(violation, "quotaId", NULL);
    return !id                                     ? RETRYLAB_NO_CODE
           : json_is(violation, "quotaValue", "0") ? RETRYLAB_QUOTA
           : strstr(id, "Tokens")                  ? RETRYLAB_TOKEN_LIMIT
                                                   : RETRYLAB_REQUEST_LIMIT;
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
    .url_variables = (const struct url_variable[]){{"GOOGLE_GEMINI_BASE_URL", ""},
                                                   {"GEMINI_API_BASE", "/v1beta"},
                                                   {0}},
    .key_variable = "GEMINI_API_KEY",
};
