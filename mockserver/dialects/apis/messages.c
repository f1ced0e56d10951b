/* The Messages API. Each part is a content block; a refusal is text with its own stop reason. */
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"
#include "mockserver/dialects/tokens.h"

#include <string.h>

/* Results come back in the user's turns. */
static int64_t count_rounds(const cJSON *messages) {
    int64_t rounds = 0;
    const cJSON *message;
    cJSON_ArrayForEach (message, messages) {
        if (strcmp(json_string(message, "role", ""), "user") == 0) {
            rounds =
                json_find(json_get(message, "content"), "type", "tool_result") ? rounds + 1 : 0;
        }
    }
    return rounds;
}

static bool read_tools(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    static const char *const modes[] = {
        [TOOLS_AUTO] = "auto", [TOOLS_NONE] = "none", [TOOLS_REQUIRED] = "any", "tool", NULL};
    struct api_wishes *wishes = &call->wishes;
    const cJSON *choice = json_get(body, "tool_choice");
    int mode = index_of(json_string(choice, "type", "auto"), modes);
    wishes->tool_name = json_string(choice, "name", NULL);
    if (mode < 0 || (mode > TOOLS_REQUIRED) != (wishes->tool_name != NULL)) {
        return api_refuse(problem, "tool_choice", "must be auto, none, any, or tool with a name");
    }
    wishes->tool_choice = (enum tool_choice)smaller(mode, TOOLS_REQUIRED);
    const cJSON *tools = json_get(body, "tools");
    const cJSON *tool;
    cJSON_ArrayForEach (tool, tools) {
        const char *name = json_string(tool, "name", NULL);
        const cJSON *schema = json_get(tool, "input_schema");
        api_add_tool(call, schema ? name : NULL, schema);
        if (!schema && name && wishes->tool_name && strcmp(name, wishes->tool_name) == 0) {
            wishes->tool_name = NULL; /* it is the provider's own */
            wishes->tool_choice = TOOLS_NONE;
        }
    }
    wishes->tool_rounds = wishes->tool_count ? count_rounds(json_get(body, "messages")) : 0;
    return true;
}

static bool read_message(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *format = json_get(json_get(body, "output_config"), "format");
    call->wishes.schema = json_get(format ? format : json_get(body, "output_format"), "schema");
    return api_read_messages(body, call, problem) &&
           (call->request.max_tokens || api_refuse(problem, "max_tokens", "is required")) &&
           read_tools(body, call, problem);
}

static void write_head(const struct api_call *call, struct text *out) {
    put_id(out, "{\"id\":", "msg_", call, 0);
    put_string(out, ",\"type\":\"message\",\"role\":\"assistant\",\"model\":", call->model);
}

static void write_stop_reason(const struct api_call *call, struct text *out) {
    put_json(out, "\"stop_reason\":",
             call->truncated                       ? "\"max_tokens\""
             : api_find_part(call, PART_REFUSAL)   ? "\"refusal\""
             : api_find_part(call, PART_TOOL_CALL) ? "\"tool_use\""
                                                   : "\"end_turn\"");
    text_add(out, ",\"stop_sequence\":null");
}

static void write_usage(int64_t input_tokens, int64_t output_tokens, struct text *out) {
    put_number(out, ",\"usage\":{\"input_tokens\":", input_tokens);
    put_number(out, ",\"output_tokens\":", output_tokens);
    text_add(out, "}");
}

/* `part` is the one at `index`, or an empty copy of it. */
static void write_block(const struct api_call *call, size_t index, const struct reply_part *part,
                        struct text *out) {
    if (part->kind == PART_TOOL_CALL) {
        put_id(out, "{\"type\":\"tool_use\",\"id\":", "toolu_", call, index);
        put_string(out, ",\"name\":", part->tool);
        /* The input is an object, so it cannot be sent in part. */
        put_json(out, ",\"input\":", part->tokens < tokens_in_text(part->text) ? "{}" : part->text);
    } else {
        put_part_text(out, "{\"type\":\"text\",\"text\":", part);
    }
    text_add(out, "}");
}

static void write_reply(const struct api_call *call, struct text *out) {
    write_head(call, out);
    text_add(out, ",\"content\":[");
    for (size_t i = 0; i < call->part_count; i++) {
        text_add(out, i ? "," : "");
        write_block(call, i, &call->parts[i], out);
    }
    text_add(out, "],");
    write_stop_reason(call, out);
    write_usage(call->request.input_tokens, call->request.output_tokens, out);
    text_add(out, "}");
}

static struct text *begin(struct event_writer *events, const char *type) {
    put_string(event_begin(events, type), "{\"type\":", type);
    return events->out;
}

static void write_opening(const struct api_call *call, struct event_writer *events) {
    struct text *out = begin(events, "message_start");
    text_add(out, ",\"message\":");
    write_head(call, out);
    text_add(out, ",\"content\":[],\"stop_reason\":null,\"stop_sequence\":null");
    write_usage(call->request.input_tokens, 0, out);
    text_add(out, "}");
    event_end(events, "}");
}

static void start_part(const struct api_call *call, size_t index, struct event_writer *events) {
    struct reply_part empty = call->parts[index];
    empty.tokens = 0;
    struct text *out = begin(events, "content_block_start");
    put_number(out, ",\"index\":", (int64_t)index);
    text_add(out, ",\"content_block\":");
    write_block(call, index, &empty, out);
    event_end(events, "}");
    if (index == 0) { /* real streams have pings, which a client must pass over */
        begin(events, "ping");
        event_end(events, "}");
    }
}

static void write_piece(const struct api_call *call, size_t index, const char *quoted,
                        struct event_writer *events) {
    struct text *out = begin(events, "content_block_delta");
    put_number(out, ",\"index\":", (int64_t)index);
    put_json(out,
             call->parts[index].kind == PART_TOOL_CALL
                 ? ",\"delta\":{\"type\":\"input_json_delta\",\"partial_json\":"
                 : ",\"delta\":{\"type\":\"text_delta\",\"text\":",
             quoted);
    text_add(out, "}");
    event_end(events, "}");
}

static void end_part(const struct api_call *call, size_t index, struct event_writer *events) {
    (void)call;
    put_number(begin(events, "content_block_stop"), ",\"index\":", (int64_t)index);
    event_end(events, "}");
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    struct text *out = begin(events, "message_delta");
    text_add(out, ",\"delta\":{");
    write_stop_reason(call, out);
    put_number(out, "},\"usage\":{\"output_tokens\":", call->request.output_tokens);
    text_add(out, "}");
    event_end(events, "}");
    begin(events, "message_stop");
    event_end(events, "}");
}

static void write_failure(struct event_writer *events) {
    text_add(begin(events, "error"),
             ",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Overloaded\"}");
    event_end(events, "}");
}

static struct event_meaning read_event(const cJSON *event, const char *data) {
    (void)data;
    const char *type = json_string(event, "type", "");
    return (struct event_meaning){
        .has_text = strcmp(type, "content_block_delta") == 0,
        .finishes = strcmp(type, "message_stop") == 0,
        .fails = cJSON_IsObject(json_get(event, "error")),
    };
}

static void write_request(const struct request *request, const char *prompt, struct text *out) {
    api_write_messages(request, "max_tokens", prompt, out);
}

static const char *const prompt_keys[] = {"messages", "system", "tools", NULL};

const struct api messages_api = {
    .name = "messages",
    .prompt_keys = prompt_keys,
    .read = read_message,
    .write_reply = write_reply,
    .stream = &(const struct api_stream){write_opening, start_part, write_piece, end_part,
                                         write_closing, write_failure},
    .write_request = write_request,
    .read_event = read_event,
};

static void write_count(const struct api_call *call, struct text *out) {
    put_number(out, "{\"input_tokens\":", call->request.input_tokens);
    text_add(out, "}");
}

const struct api messages_count_api = {
    .name = "count_tokens",
    .prompt_keys = prompt_keys,
    .is_free = true,
    .read = api_read_messages,
    .write_reply = write_count,
};
