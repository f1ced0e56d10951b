/* The Gemini API. Every 429 has one message; its details name the limit and hold the hint. Sources:
 * Google's page on rate limits, google-genai's types, and users' logs. */
#include "mockserver/dialects/providers/gemini.h"

#include "common/duration.h"
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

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

static bool read_request(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *contents = json_get(body, "contents");
    if (!contents->child) {
        return api_refuse(problem, "contents", "must hold at least one turn");
    }
    const cJSON *turn;
    cJSON_ArrayForEach (turn, contents) {
        const cJSON *parts = json_get(turn, "parts");
        if (turn_has(parts, "functionCall") || turn_has(parts, "function_call")) {
            call->wishes.tool_rounds++;
        } else if (strcmp(json_string(turn, "role", ""), "model") != 0 &&
                   !turn_has(parts, "functionResponse") && !turn_has(parts, "function_response")) {
            call->wishes.tool_rounds = 0;
        }
    }
    read_tools(body, call);
    const cJSON *config = member(body, "generationConfig");
    const char *type = cJSON_GetStringValue(member(config, "responseMimeType"));
    const cJSON *most = member(config, "maxOutputTokens");
    call->wishes.json = type && strcmp(type, "application/json") == 0;
    call->wishes.schema = either(config, "responseJsonSchema", "responseSchema");
    return !most ||
           api_read_count(config, most->string, MOST_TOKENS, &call->request.max_tokens, problem);
}

static void write_request(const struct request *request, const char *prompt, struct text *out) {
    put_string(out, "{\"contents\":[{\"role\":\"user\",\"parts\":[{\"text\":", prompt);
    put_number(out,
               "}]}],\"generationConfig\":{\"maxOutputTokens\":", larger(1, request->max_tokens));
    text_add(out, "}}");
}

static struct text *begin_reply(struct text *out) {
    text_add(out, "{\"candidates\":[{\"index\":0,\"content\":{\"role\":\"model\",\"parts\":[");
    return out;
}

static void end_reply(const struct api_call *call, bool is_last, struct text *out) {
    const struct request *request = &call->request;
    text_add(out, "]}");
    if (is_last) {
        put_string(out, ",\"finishReason\":",
                   call->reply.truncated               ? "MAX_TOKENS"
                   : call->reply.kind == REPLY_REFUSAL ? "SAFETY"
                                                       : "STOP");
    }
    text_add(out, "}]");
    if (is_last) {
        put_number(out, ",\"usageMetadata\":{\"promptTokenCount\":", request->input_tokens);
        put_number(out, ",\"candidatesTokenCount\":", request->output_tokens);
        put_number(out, ",\"totalTokenCount\":", request->input_tokens + request->output_tokens);
        text_add(out, "}");
    }
    put_string(out, ",\"modelVersion\":", call->model);
    put_id(out, ",\"responseId\":", "response-", call);
    text_add(out, "}");
}

static void write_part(const struct api_reply *reply, struct text *out) {
    if (reply->kind == REPLY_TOOL_CALL) {
        put_string(out, "{\"functionCall\":{\"name\":", reply->tool);
        put_arguments(out, ",\"args\":", reply);
        text_add(out, "}");
    } else {
        put_text(out, "{\"text\":", reply);
    }
    text_add(out, "}");
}

static void write_reply(const struct api_call *call, struct text *out) {
    write_part(&call->reply, begin_reply(out));
    end_reply(call, true, out);
}

static void write_piece(const struct api_call *call, const char *quoted,
                        struct event_writer *events) {
    if (call->reply.kind != REPLY_TOOL_CALL) {
        put_json(begin_reply(event_begin(events, NULL)), "{\"text\":", quoted);
        text_add(events->out, "}");
        end_reply(call, false, events->out);
        event_end(events, "");
    }
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    if (call->reply.kind == REPLY_TOOL_CALL) { /* which comes whole */
        write_part(&call->reply, begin_reply(event_begin(events, NULL)));
        end_reply(call, false, events->out);
        event_end(events, "");
    }
    text_add(begin_reply(event_begin(events, NULL)), "{\"text\":\"\"}");
    end_reply(call, true, events->out);
    event_end(events, "");
}

static void write_failure(struct event_writer *events) {
    gemini_begin_error(&(struct api_error){.status = 503}, NULL, event_begin(events, NULL));
    event_end(events, "}}");
}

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
    .write_reply = write_reply,
    .stream = &(const struct api_stream){NULL, write_piece, write_closing, write_failure},
    .write_request = write_request,
    .read_event = read_event,
};

/* The dialect. */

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
