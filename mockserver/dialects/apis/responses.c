/* The Responses API. Each part is an output item: a function call, or a message that holds the
 * text or the refusal. */
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The events that carry a part's text, and the member that has all of it at the end. */
static const struct {
    const char *delta, *done, *member;
} kinds[] = {
    [PART_TEXT] = {"response.output_text.delta", "response.output_text.done", ",\"text\":"},
    [PART_REFUSAL] = {"response.refusal.delta", "response.refusal.done", ",\"refusal\":"},
    [PART_TOOL_CALL] = {"response.function_call_arguments.delta",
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

static void write_content(const struct reply_part *part, struct text *out) {
    bool is_text = part->kind == PART_TEXT;
    text_add(out, is_text ? "{\"type\":\"output_text\"" : "{\"type\":\"refusal\"");
    put_part_text(out, kinds[part->kind].member, part);
    text_add(out, is_text ? ",\"annotations\":[]}" : "}");
}

static void put_item_id(struct text *out, const char *before, const struct api_call *call,
                        size_t index) {
    put_id(out, before, call->parts[index].kind == PART_TOOL_CALL ? "fc_" : "msg_", call, index);
}

static void write_item(const struct api_call *call, size_t index, bool done, struct text *out) {
    const struct reply_part *part = &call->parts[index];
    bool is_cut = call->truncated && index + 1 == call->part_count;
    const char *status = !done ? "in_progress" : is_cut ? "incomplete" : "completed";
    put_item_id(out, "{\"id\":", call, index);
    if (part->kind == PART_TOOL_CALL) {
        char stem[40] = "call_";
        if (call->earlier_rounds) {
            snprintf(stem, sizeof stem, ROUND_STEM "%lld_", (long long)call->earlier_rounds + 1);
        }
        put_id(out, ",\"type\":\"function_call\",\"call_id\":", stem, call, index);
        put_string(out, ",\"name\":", part->tool);
        put_string(out, ",\"status\":", status);
        put_part_text(out, ",\"arguments\":", done ? part : &(struct reply_part){0});
        text_add(out, "}");
        return;
    }
    put_string(out, ",\"type\":\"message\",\"role\":\"assistant\",\"status\":", status);
    text_add(out, ",\"content\":[");
    if (done) {
        write_content(part, out);
    }
    text_add(out, "]}");
}

static void write_head(const struct api_call *call, struct text *out) {
    put_id(out, "{\"id\":", "resp_", call, 0);
    put_number(out, ",\"object\":\"response\",\"created_at\":", call->created_unix_s);
    put_string(out, ",\"model\":", call->model);
    text_add(out,
             ",\"error\":null,\"parallel_tool_calls\":true,\"tool_choice\":\"auto\",\"tools\":[]");
}

static void write_reply(const struct api_call *call, struct text *out) {
    const struct request *request = &call->request;
    write_head(call, out);
    text_add(out, ",\"output\":[");
    for (size_t i = 0; i < call->part_count; i++) {
        text_add(out, i ? "," : "");
        write_item(call, i, true, out);
    }
    text_add(out, call->truncated ? "],\"status\":\"incomplete\",\"incomplete_details\":"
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
static struct text *begin_inside(const struct api_call *call, size_t index, const char *type,
                                 struct event_writer *events) {
    struct text *out = begin(events, type);
    put_item_id(out, ",\"item_id\":", call, index);
    put_number(out, ",\"output_index\":", (int64_t)index);
    text_add(out, call->parts[index].kind == PART_TOOL_CALL ? "" : ",\"content_index\":0");
    return out;
}

static void write_item_event(const struct api_call *call, size_t index, bool done,
                             struct event_writer *events) {
    struct text *out =
        begin(events, done ? "response.output_item.done" : "response.output_item.added");
    put_number(out, ",\"output_index\":", (int64_t)index);
    text_add(out, ",\"item\":");
    write_item(call, index, done, out);
    event_end(events, "}");
}

static void write_content_event(const struct api_call *call, size_t index, bool done,
                                struct event_writer *events) {
    const struct reply_part *part = &call->parts[index];
    if (part->kind != PART_TOOL_CALL) {
        const char *type = done ? "response.content_part.done" : "response.content_part.added";
        text_add(begin_inside(call, index, type, events), ",\"part\":");
        write_content(done ? part : &(struct reply_part){.kind = part->kind}, events->out);
        event_end(events, "}");
    }
}

static void write_opening(const struct api_call *call, struct event_writer *events) {
    static const char *const types[] = {"response.created", "response.in_progress", NULL};
    for (const char *const *type = types; *type; type++) {
        text_add(begin(events, *type), ",\"response\":");
        write_head(call, events->out);
        text_add(events->out, ",\"status\":\"in_progress\",\"output\":[]}");
        event_end(events, "}");
    }
}

static void start_part(const struct api_call *call, size_t index, struct event_writer *events) {
    write_item_event(call, index, false, events);
    write_content_event(call, index, false, events);
}

static void write_piece(const struct api_call *call, size_t index, const char *quoted,
                        struct event_writer *events) {
    enum part_kind kind = call->parts[index].kind;
    put_json(begin_inside(call, index, kinds[kind].delta, events),
             kind == PART_TEXT ? ",\"logprobs\":[],\"delta\":" : ",\"delta\":", quoted);
    event_end(events, "}");
}

static void end_part(const struct api_call *call, size_t index, struct event_writer *events) {
    const struct reply_part *part = &call->parts[index];
    struct text *out = begin_inside(call, index, kinds[part->kind].done, events);
    if (part->kind == PART_TEXT) {
        text_add(out, ",\"logprobs\":[]");
    } else if (part->kind == PART_TOOL_CALL) {
        put_string(out, ",\"name\":", part->tool);
    }
    put_part_text(out, kinds[part->kind].member, part);
    event_end(events, "}");
    write_content_event(call, index, true, events);
    write_item_event(call, index, true, events);
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    text_add(begin(events, call->truncated ? "response.incomplete" : "response.completed"),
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
        .has_text = strcmp(type, kinds[PART_TEXT].delta) == 0,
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
    .stream = &(const struct api_stream){write_opening, start_part, write_piece, end_part,
                                         write_closing, write_failure},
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
