/* Bedrock's Converse API. Each part is a content block. */
#include "mockserver/dialects/json_writing.h"
#include "mockserver/dialects/providers/bedrock.h"
#include "mockserver/dialects/providers/turns.h"
#include "mockserver/dialects/tokens.h"

#include <string.h>

static bool read_request(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(body, "messages")) {
        const cJSON *blocks = json_get(item, "content");
        if (turn_has(blocks, "toolUse")) {
            call->wishes.tool_rounds++;
        } else if (strcmp(json_string(item, "role", ""), "user") == 0 &&
                   !turn_has(blocks, "toolResult")) {
            call->wishes.tool_rounds = 0;
        }
    }
    cJSON_ArrayForEach (item, json_at(body, "toolConfig.tools")) {
        if (!json_get(item, "cachePoint")) {
            api_add_tool(call, json_string(json_get(item, "toolSpec"), "name", NULL),
                         json_at(item, "toolSpec.inputSchema.json"));
        }
    }
    const cJSON *choice = json_at(body, "toolConfig.toolChoice");
    call->wishes.tool_name = json_string(json_get(choice, "tool"), "name", NULL);
    call->wishes.tool_choice =
        call->wishes.tool_name || json_get(choice, "any") ? TOOLS_REQUIRED : TOOLS_AUTO;

    /* The schema comes as text. Parsed, it joins the body, to last as long as that does. */
    cJSON *format = json_at(body, "outputConfig.textFormat.structure.jsonSchema");
    if (cJSON_IsObject(format)) {
        cJSON *schema = cJSON_Parse(json_string(format, "schema", ""));
        if (!schema) {
            return api_refuse(problem, "outputConfig", "its schema must be a string of JSON");
        }
        json_put(format, "schema", schema);
        call->wishes.schema = schema;
    }
    return api_read_messages(body, call, problem) &&
           api_read_count(json_get(body, "inferenceConfig"), "maxTokens", MOST_TOKENS,
                          &call->request.max_tokens, problem);
}

static void write_request(const struct request *request, const char *prompt, struct text *out) {
    put_string(out, "{\"messages\":[{\"role\":\"user\",\"content\":[{\"text\":", prompt);
    put_number(out, "}]}],\"inferenceConfig\":{\"maxTokens\":", larger(1, request->max_tokens));
    text_add(out, "}}");
}

static void write_stop_reason(const struct api_call *call, struct text *out) {
    put_string(out, "\"stopReason\":",
               call->truncated                       ? "max_tokens"
               : api_find_part(call, PART_REFUSAL)   ? "content_filtered"
               : api_find_part(call, PART_TOOL_CALL) ? "tool_use"
                                                     : "end_turn");
}

static void write_usage(const struct request *request, struct text *out) {
    put_number(out, "\"usage\":{\"inputTokens\":", request->input_tokens);
    put_number(out, ",\"outputTokens\":", request->output_tokens);
    put_number(out, ",\"totalTokens\":", request->input_tokens + request->output_tokens);
    text_add(out, "},\"metrics\":{\"latencyMs\":0}");
}

static void begin_tool_use(const struct api_call *call, size_t index, struct text *out) {
    put_id(out, "{\"toolUse\":{\"toolUseId\":", "tooluse_", call, index);
    put_string(out, ",\"name\":", call->parts[index].tool);
}

static void write_reply(const struct api_call *call, struct text *out) {
    text_add(out, "{\"output\":{\"message\":{\"role\":\"assistant\",\"content\":[");
    for (size_t i = 0; i < call->part_count; i++) {
        const struct reply_part *part = &call->parts[i];
        text_add(out, i ? "," : "");
        if (part->kind == PART_TOOL_CALL) {
            begin_tool_use(call, i, out);
            put_json(out,
                     ",\"input\":", part->tokens < tokens_in_text(part->text) ? "{}" : part->text);
            text_add(out, "}");
        } else {
            put_part_text(out, "{\"text\":", part);
        }
        text_add(out, "}");
    }
    text_add(out, "]}},");
    write_stop_reason(call, out);
    text_add(out, ",");
    write_usage(&call->request, out);
    text_add(out, "}");
}

static struct text *begin(struct event_writer *events, const char *name) {
    text_add(event_begin(events, name), "{");
    return events->out;
}

static struct text *begin_in_block(struct event_writer *events, const char *name, size_t index) {
    put_number(begin(events, name), "\"contentBlockIndex\":", (int64_t)index);
    return events->out;
}

static void write_opening(const struct api_call *call, struct event_writer *events) {
    (void)call;
    text_add(begin(events, "messageStart"), "\"role\":\"assistant\"");
    event_end(events, "}");
}

static void start_part(const struct api_call *call, size_t index, struct event_writer *events) {
    if (call->parts[index].kind == PART_TOOL_CALL) {
        text_add(begin_in_block(events, "contentBlockStart", index), ",\"start\":");
        begin_tool_use(call, index, events->out);
        event_end(events, "}}}");
    }
}

static void write_piece(const struct api_call *call, size_t index, const char *quoted,
                        struct event_writer *events) {
    bool is_tool = call->parts[index].kind == PART_TOOL_CALL;
    put_json(begin_in_block(events, "contentBlockDelta", index),
             is_tool ? ",\"delta\":{\"toolUse\":{\"input\":" : ",\"delta\":{\"text\":", quoted);
    event_end(events, is_tool ? "}}}" : "}}");
}

static void end_part(const struct api_call *call, size_t index, struct event_writer *events) {
    (void)call;
    begin_in_block(events, "contentBlockStop", index);
    event_end(events, "}");
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    write_stop_reason(call, begin(events, "messageStop"));
    event_end(events, "}");
    write_usage(&call->request, begin(events, "metadata"));
    event_end(events, "}");
}

/* The framing has the words. */
static void write_failure(struct event_writer *events) {
    begin(events, FAILURE_EVENT);
    event_end(events, "}");
}

static struct event_meaning read_event(const cJSON *event, const char *data) {
    (void)data;
    return (struct event_meaning){
        .has_text = json_at(event, "delta.text"),
        .finishes = json_get(event, "stopReason"),
        .fails = json_string(event, "message", NULL),
    };
}

const struct api converse_api = {
    .name = "converse",
    .prompt_keys = (const char *const[]){"messages", "system", "toolConfig", NULL},
    .read = read_request,
    .write_reply = write_reply,
    .stream = &(const struct api_stream){write_opening, start_part, write_piece, end_part,
                                         write_closing, write_failure},
    .write_request = write_request,
    .read_event = read_event,
};
