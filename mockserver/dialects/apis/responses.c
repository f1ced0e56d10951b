/* The Responses API. A reply is one output item: a function call, or a message that holds the
 * text or the refusal. */
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The events that carry a reply's text, and the member that has all of it at the end. */
static const struct {
    const char *delta, *done, *member;
} kinds[] = {
    [REPLY_TEXT] = {"response.output_text.delta", "response.output_text.done", ",\"text\":"},
    [REPLY_REFUSAL] = {"response.refusal.delta", "response.refusal.done", ",\"refusal\":"},
    [REPLY_TOOL_CALL] = {"response.function_call_arguments.delta",
                         "response.function_call_arguments.done", ",\"arguments\":"},
};

/* With `previous_response_id`, a request holds only the last round's results. So from the second
 * round on, a call's id says which round it is in. */
#define ROUND_STEM "call_round"

static int64_t count_rounds(const cJSON *input) {
    int64_t rounds = 0;
    bool was_result = false;
    const cJSON *item;
    cJSON_ArrayForEach (item, input) {
        bool is_result = strcmp(json_string(item, "type", ""), "function_call_output") == 0;
        const char *id = json_string(item, "call_id", "");
        bool is_users = strcmp(json_string(item, "role", ""), "user") == 0;
        rounds = is_users ? 0 : rounds + (is_result && !was_result);
        if (is_result && starts_with(id, ROUND_STEM)) {
            rounds = larger(rounds, smaller(strtol(id + strlen(ROUND_STEM), NULL, 10), INT32_MAX));
        }
        was_result = is_result;
    }
    return rounds;
}

static bool read_response(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *input = json_get(body, "input");
    if (input && !cJSON_IsNull(input) && !cJSON_IsString(input) && !cJSON_IsArray(input)) {
        return api_refuse(problem, "input", "must be a string or a list");
    }
    call->wishes.tool_rounds = count_rounds(input);
    return api_read_count(body, "max_output_tokens", MOST_TOKENS, &call->request.max_tokens,
                          problem) &&
           read_openai_wishes(body, json_get(json_get(body, "text"), "format"), call, problem);
}

static void write_content(const struct api_reply *reply, struct text *out) {
    bool is_text = reply->kind == REPLY_TEXT;
    text_add(out, is_text ? "{\"type\":\"output_text\"" : "{\"type\":\"refusal\"");
    put_text(out, kinds[reply->kind].member, reply);
    text_add(out, is_text ? ",\"annotations\":[]}" : "}");
}

static void put_item_id(struct text *out, const char *before, const struct api_call *call) {
    put_id(out, before, call->reply.kind == REPLY_TOOL_CALL ? "fc_" : "msg_", call);
}

static void write_item(const struct api_call *call, bool done, struct text *out) {
    const struct api_reply *reply = &call->reply;
    const char *status = !done ? "in_progress" : reply->truncated ? "incomplete" : "completed";
    put_item_id(out, "{\"id\":", call);
    if (reply->kind == REPLY_TOOL_CALL) {
        char stem[40] = "call_";
        if (call->earlier_rounds) {
            snprintf(stem, sizeof stem, ROUND_STEM "%lld_", (long long)call->earlier_rounds + 1);
        }
        put_id(out, ",\"type\":\"function_call\",\"call_id\":", stem, call);
        put_string(out, ",\"name\":", reply->tool);
        put_string(out, ",\"status\":", status);
        put_text(out, ",\"arguments\":", done ? reply : &(struct api_reply){0});
        text_add(out, "}");
        return;
    }
    put_string(out, ",\"type\":\"message\",\"role\":\"assistant\",\"status\":", status);
    text_add(out, ",\"content\":[");
    if (done) {
        write_content(reply, out);
    }
    text_add(out, "]}");
}

static void write_head(const struct api_call *call, struct text *out) {
    put_id(out, "{\"id\":", "resp_", call);
    put_number(out, ",\"object\":\"response\",\"created_at\":", call->created_unix_s);
    put_string(out, ",\"model\":", call->model);
    text_add(out,
             ",\"error\":null,\"parallel_tool_calls\":true,\"tool_choice\":\"auto\",\"tools\":[]");
}

static void write_reply(const struct api_call *call, struct text *out) {
    const struct request *request = &call->request;
    write_head(call, out);
    text_add(out, ",\"output\":[");
    write_item(call, true, out);
    text_add(out, call->reply.truncated ? "],\"status\":\"incomplete\",\"incomplete_details\":"
                                          "{\"reason\":\"max_output_tokens\"}"
                                        : "],\"status\":\"completed\",\"incomplete_details\":null");
    put_number(out, ",\"usage\":{\"input_tokens\":", request->input_tokens);
    put_number(out, ",\"input_tokens_details\":{\"cached_tokens\":0},\"output_tokens\":",
               request->output_tokens);
    put_number(out, ",\"output_tokens_details\":{\"reasoning_tokens\":0},\"total_tokens\":",
               request->input_tokens + request->output_tokens);
    text_add(out, "}}");
}

static struct text *begin(struct event_writer *events, const char *type) {
    put_string(event_begin(events, type), "{\"type\":", type);
    put_number(events->out, ",\"sequence_number\":", events->count);
    return events->out;
}

/* Begins an event about what is inside an item. */
static struct text *begin_inside(const struct api_call *call, const char *type,
                                 struct event_writer *events) {
    struct text *out = begin(events, type);
    put_item_id(out, ",\"item_id\":", call);
    text_add(out, ",\"output_index\":0");
    text_add(out, call->reply.kind == REPLY_TOOL_CALL ? "" : ",\"content_index\":0");
    return out;
}

static void write_item_event(const struct api_call *call, bool done, struct event_writer *events) {
    struct text *out =
        begin(events, done ? "response.output_item.done" : "response.output_item.added");
    text_add(out, ",\"output_index\":0,\"item\":");
    write_item(call, done, out);
    event_end(events, "}");
}

static void write_content_event(const struct api_call *call, bool done,
                                struct event_writer *events) {
    const struct api_reply *reply = &call->reply;
    if (reply->kind != REPLY_TOOL_CALL) {
        const char *type = done ? "response.content_part.done" : "response.content_part.added";
        text_add(begin_inside(call, type, events), ",\"part\":");
        write_content(done ? reply : &(struct api_reply){.kind = reply->kind}, events->out);
        event_end(events, "}");
    }
}

static void write_opening(const struct api_call *call, struct event_writer *events) {
    static const char *const types[] = {"response.created", "response.in_progress", NULL};
    for (const char *const *type = types; *type; type++) {
        text_add(begin(events, *type), ",\"response\":");
        write_head(call, events->out);
        event_end(events, ",\"status\":\"in_progress\",\"output\":[]}}");
    }
    write_item_event(call, false, events);
    write_content_event(call, false, events);
}

static void write_piece(const struct api_call *call, const char *quoted,
                        struct event_writer *events) {
    enum reply_kind kind = call->reply.kind;
    put_json(begin_inside(call, kinds[kind].delta, events),
             kind == REPLY_TEXT ? ",\"logprobs\":[],\"delta\":" : ",\"delta\":", quoted);
    event_end(events, "}");
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    const struct api_reply *reply = &call->reply;
    struct text *out = begin_inside(call, kinds[reply->kind].done, events);
    if (reply->kind == REPLY_TEXT) {
        text_add(out, ",\"logprobs\":[]");
    } else if (reply->kind == REPLY_TOOL_CALL) {
        put_string(out, ",\"name\":", reply->tool);
    }
    put_text(out, kinds[reply->kind].member, reply);
    event_end(events, "}");
    write_content_event(call, true, events);
    write_item_event(call, true, events);
    text_add(begin(events, call->reply.truncated ? "response.incomplete" : "response.completed"),
             ",\"response\":");
    write_reply(call, events->out);
    event_end(events, "}");
}

static void write_failure(struct event_writer *events) {
    text_add(begin(events, "error"), "," OVERLOADED_MEMBER);
    event_end(events, "}");
}

static struct event_meaning read_event(const cJSON *event, const char *data) {
    (void)data;
    const char *type = json_string(event, "type", "");
    return (struct event_meaning){
        .has_text = strcmp(type, kinds[REPLY_TEXT].delta) == 0,
        .finishes = !strcmp(type, "response.completed") || !strcmp(type, "response.incomplete"),
        .fails = !strcmp(type, "error") || !strcmp(type, "response.failed"),
    };
}

/* A stored prompt can supply both the model and the input. */
static const char *const prompt_keys[] = {"input", "instructions", "tools", NULL};

const struct api responses_api = {
    .name = "responses",
    .prompt_keys = prompt_keys,
    .prompt_is_optional = true,
    .default_model = "mock",
    .read = read_response,
    .write_reply = write_reply,
    .stream = &(const struct api_stream){write_opening, write_piece, write_closing, write_failure},
    .read_event = read_event,
};

static void write_count(const struct api_call *call, struct text *out) {
    put_number(
        out, "{\"object\":\"response.input_tokens\",\"input_tokens\":", call->request.input_tokens);
    text_add(out, "}");
}

const struct api responses_count_api = {
    .name = "input_tokens",
    .prompt_keys = prompt_keys,
    .prompt_is_optional = true,
    .default_model = "mock",
    .is_free = true,
    .read = read_response,
    .write_reply = write_count,
};
