/* The Messages API. A reply is one content block; a refusal is text with its own stop reason. */
#include "mockserver/dialects/api.h"

/* Results come back in the user's turns. */
static int64_t count_rounds(const cJSON *messages) {
    int64_t rounds = 0;
    JSON_EACH (message, messages) {
        bool has_result = json_find(json_get(message, "content"), "type", "tool_result");
        if (json_is(message, "role", "user")) {
            rounds = has_result ? rounds + 1 : 0;
        }
    }
    return rounds;
}

static bool read_tools(const cJSON *body, struct api_call *call) {
    static const char *const modes[] = {
        [TOOLS_AUTO] = "auto", [TOOLS_NONE] = "none", [TOOLS_REQUIRED] = "any", "tool", NULL};
    struct api_wishes *wishes = &call->wishes;
    const cJSON *choice = json_get(body, "tool_choice");
    int mode = index_of(json_string(choice, "type", "auto"), modes);
    wishes->tool_name = json_string(choice, "name", NULL);
    if (mode < 0 || (mode > TOOLS_REQUIRED) != (wishes->tool_name != NULL)) {
        return api_refuse(call, "tool_choice", "must be auto, none, any, or tool with a name");
    }
    wishes->tool_choice = (enum tool_choice)smaller(mode, TOOLS_REQUIRED);
    const cJSON *tools = json_get(body, "tools");
    JSON_EACH (tool, tools) {
        const char *name = json_string(tool, "name", NULL);
        const cJSON *schema = json_get(tool, "input_schema");
        api_add_tool(call, schema ? name : NULL, schema);
        if (!schema && name && wishes->tool_name && strcmp(name, wishes->tool_name) == 0) {
            wishes->tool_name = NULL; /* it is the provider's own */
            wishes->tool_choice = TOOLS_NONE;
        }
    }
    call->tool_rounds = wishes->tool_count ? count_rounds(json_get(body, "messages")) : 0;
    return true;
}

static bool read_message(const cJSON *body, struct api_call *call) {
    const cJSON *format = json_get(json_get(body, "output_config"), "format");
    call->wishes.schema = json_get(format ? format : json_get(body, "output_format"), "schema");
    return api_read_messages(body, call) &&
           (call->request.max_tokens || api_refuse(call, "max_tokens", "is required")) &&
           read_tools(body, call);
}

static void read_event(const cJSON *event, struct event_reader *reader) {
    reader->text_events += json_is(event, "type", "content_block_delta");
    reader->finished |= json_is(event, "type", "message_stop");
    reader->failed |= cJSON_IsObject(json_get(event, "error"));
}

#define HEAD "{\"id\":\"msg_$id\",\"type\":\"message\",\"role\":\"assistant\",\"model\":$model,"
#define TOOL_USE "{\"type\":\"tool_use\",\"id\":\"toolu_$id\",\"name\":$tool,\"input\":"
#define EVENT(name, members) "{\"type\":$event" members "}", name
#define BLOCK_EVENT(name, members) EVENT("content_block_" name, ",\"index\":0" members)

const struct api messages_api = {
    .name = "messages",
    .prompt_keys = {"messages", "system", "tools"},
    .read = read_message,
    .reply = {{IF_WORDS, HEAD "\"content\":[{\"type\":\"text\",\"text\":$text}],"},
              {IF_TOOL_CALL, HEAD "\"content\":[" TOOL_USE "$arguments}],"},
              {ALWAYS, "\"stop_reason\":\"$stop\",\"stop_sequence\":null,"
                       "\"usage\":{\"input_tokens\":$input,\"output_tokens\":$output}}"}},
    .opening = {{ALWAYS, EVENT("message_start",
                               ",\"message\":" HEAD
                               "\"content\":[],\"stop_reason\":null,\"stop_sequence\":null,"
                               "\"usage\":{\"input_tokens\":$input,\"output_tokens\":0}}")},
                {IF_WORDS,
                 BLOCK_EVENT("start", ",\"content_block\":{\"type\":\"text\",\"text\":\"\"}")},
                {IF_TOOL_CALL, BLOCK_EVENT("start", ",\"content_block\":" TOOL_USE "{}}")},
                /* Real streams have pings, which a client must pass over. */
                {ALWAYS, EVENT("ping", "")}},
    .piece = {{IF_WORDS,
               BLOCK_EVENT("delta", ",\"delta\":{\"type\":\"text_delta\",\"text\":$piece}")},
              {IF_TOOL_CALL,
               BLOCK_EVENT("delta",
                           ",\"delta\":{\"type\":\"input_json_delta\",\"partial_json\":$piece}")}},
    .closing = {{ALWAYS, BLOCK_EVENT("stop", "")},
                {ALWAYS, EVENT("message_delta",
                               ",\"delta\":{\"stop_reason\":\"$stop\",\"stop_sequence\":null},"
                               "\"usage\":{\"output_tokens\":$output}")},
                {ALWAYS, EVENT("message_stop", "")}},
    .failure = {{ALWAYS,
                 EVENT("error",
                       ",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Overloaded\"}")}},
    .stop_reasons = {"end_turn", "tool_use", "refusal"},
    .truncated_reason = "max_tokens",
    .max_tokens_key = "max_tokens",
    .write_request = api_write_messages,
    .read_event = read_event,
};

const struct api messages_count_api = {
    .name = "count_tokens",
    .prompt_keys = {"messages", "system", "tools"},
    .is_free = true,
    .read = api_read_messages,
    .reply = {{ALWAYS, "{\"input_tokens\":$input}"}},
};
