/* Google's generateContent. Each event of a stream is a whole reply that holds the next piece. */
#include "mockserver/dialects/json_writing.h"
#include "mockserver/dialects/providers/gemini.h"
#include "mockserver/dialects/providers/turns.h"
#include "mockserver/dialects/tokens.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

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
                   call->truncated                     ? "MAX_TOKENS"
                   : api_find_part(call, PART_REFUSAL) ? "SAFETY"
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
    put_id(out, ",\"responseId\":", "response-", call, 0);
    text_add(out, "}");
}

static void write_part(const struct reply_part *part, struct text *out) {
    if (part->kind == PART_TOOL_CALL) {
        put_string(out, "{\"functionCall\":{\"name\":", part->tool);
        put_json(out, ",\"args\":", part->tokens < tokens_in_text(part->text) ? "{}" : part->text);
        text_add(out, "}");
    } else {
        put_part_text(out, "{\"text\":", part);
    }
    text_add(out, "}");
}

static void write_reply(const struct api_call *call, struct text *out) {
    begin_reply(out);
    for (size_t i = 0; i < call->part_count; i++) {
        text_add(out, i ? "," : "");
        write_part(&call->parts[i], out);
    }
    end_reply(call, true, out);
}

/* No event marks the start of a stream, or of a part. */
static void write_opening(const struct api_call *call, struct event_writer *events) {
    (void)call, (void)events;
}

static void start_part(const struct api_call *call, size_t index, struct event_writer *events) {
    (void)call, (void)index, (void)events;
}

static void write_piece(const struct api_call *call, size_t index, const char *quoted,
                        struct event_writer *events) {
    if (call->parts[index].kind != PART_TOOL_CALL) {
        put_json(begin_reply(event_begin(events, NULL)), "{\"text\":", quoted);
        text_add(events->out, "}");
        end_reply(call, false, events->out);
        event_end(events, "");
    }
}

/* A tool call comes whole. */
static void end_part(const struct api_call *call, size_t index, struct event_writer *events) {
    if (call->parts[index].kind == PART_TOOL_CALL) {
        write_part(&call->parts[index], begin_reply(event_begin(events, NULL)));
        end_reply(call, false, events->out);
        event_end(events, "");
    }
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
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
    .stream = &(const struct api_stream){write_opening, start_part, write_piece, end_part,
                                         write_closing, write_failure},
    .write_request = write_request,
    .read_event = read_event,
};
