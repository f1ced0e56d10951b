/* The Messages API. A reply is one content block; a refusal is text with its own stop reason. */
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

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
    put_id(out, "{\"id\":", "msg_", call);
    put_string(out, ",\"type\":\"message\",\"role\":\"assistant\",\"model\":", call->model);
}

static const char *stop_reason(const struct api_reply *reply) {
    static const char *const reasons[] = {
        [REPLY_TEXT] = "end_turn", [REPLY_TOOL_CALL] = "tool_use", [REPLY_REFUSAL] = "refusal"};
    return reply->truncated ? "max_tokens" : reasons[reply->kind];
}

static void write_usage(int64_t input_tokens, int64_t output_tokens, struct text *out) {
    put_number(out, ",\"usage\":{\"input_tokens\":", input_tokens);
    put_number(out, ",\"output_tokens\":", output_tokens);
    text_add(out, "}");
}

/* `reply` is the call's, or an empty copy of it. */
static void write_block(const struct api_call *call, const struct api_reply *reply,
                        struct text *out) {
    if (reply->kind == REPLY_TOOL_CALL) {
        put_id(out, "{\"type\":\"tool_use\",\"id\":", "toolu_", call);
        put_string(out, ",\"name\":", reply->tool);
        put_arguments(out, ",\"input\":", reply);
    } else {
        put_text(out, "{\"type\":\"text\",\"text\":", reply);
    }
    text_add(out, "}");
}

static void write_reply(const struct api_call *call, struct text *out) {
    write_head(call, out);
    text_add(out, ",\"content\":[");
    write_block(call, &call->reply, out);
    put_string(out, "],\"stop_reason\":", stop_reason(&call->reply));
    text_add(out, ",\"stop_sequence\":null");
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
    event_end(events, "}}");
    text_add(begin(events, "content_block_start"), ",\"index\":0,\"content_block\":");
    write_block(call,
                &(struct api_reply){call->reply.kind, .tool = call->reply.tool, .truncated = true},
                out);
    event_end(events, "}");
    begin(events, "ping"); /* real streams have pings, which a client must pass over */
    event_end(events, "}");
}

static void write_piece(const struct api_call *call, const char *quoted,
                        struct event_writer *events) {
    put_json(begin(events, "content_block_delta"),
             call->reply.kind == REPLY_TOOL_CALL
                 ? ",\"index\":0,\"delta\":{\"type\":\"input_json_delta\",\"partial_json\":"
                 : ",\"index\":0,\"delta\":{\"type\":\"text_delta\",\"text\":",
             quoted);
    event_end(events, "}}");
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    begin(events, "content_block_stop");
    event_end(events, ",\"index\":0}");
    put_string(begin(events, "message_delta"),
               ",\"delta\":{\"stop_reason\":", stop_reason(&call->reply));
    put_number(events->out, ",\"stop_sequence\":null},\"usage\":{\"output_tokens\":",
               call->request.output_tokens);
    event_end(events, "}}");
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
    .stream = &(const struct api_stream){write_opening, write_piece, write_closing, write_failure},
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
