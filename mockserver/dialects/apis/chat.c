/* The Chat Completions API. */
#include "common/hot_path.h"
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

#include <string.h>

enum { MOST_CHOICES = 128 };

static int64_t count_rounds(const cJSON *messages) {
    int64_t rounds = 0;
    const cJSON *message;
    cJSON_ArrayForEach (message, messages) {
        bool is_users = strcmp(json_string(message, "role", ""), "user") == 0;
        rounds = is_users
                     ? 0
                     : rounds + (cJSON_GetArrayItem(json_get(message, "tool_calls"), 0) != NULL);
    }
    return rounds;
}

static bool read_chat(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    int64_t choices = 1;
    if (!api_read_messages(body, call, problem) ||
        !api_read_count(body, "max_completion_tokens", MOST_TOKENS, &call->request.max_tokens,
                        problem) ||
        !api_read_count(body, "n", MOST_CHOICES, &choices, problem) ||
        !read_openai_wishes(body, json_get(body, "response_format"), call, problem)) {
        return false;
    }
    call->include_usage = cJSON_IsTrue(json_get(json_get(body, "stream_options"), "include_usage"));
    call->more_choices = choices - 1;
    call->wishes.tool_rounds =
        call->wishes.tool_count ? count_rounds(json_get(body, "messages")) : 0;
    return true;
}

static void write_head(const struct api_call *call, const char *object, struct text *out) {
    put_id(out, "{\"id\":", "chatcmpl-", call);
    put_json(out, ",\"object\":", object);
    put_number(out, ",\"created\":", call->created_unix_s);
    put_string(out, ",\"model\":", call->model);
    text_add(out, ",\"service_tier\":\"default\""); /* LiteLLM requires it of Groq */
}

static void write_usage(const struct request *request, struct text *out) {
    put_number(out, ",\"usage\":{\"prompt_tokens\":", request->input_tokens);
    put_number(out, ",\"completion_tokens\":", request->output_tokens);
    put_number(out, ",\"total_tokens\":", request->input_tokens + request->output_tokens);
    text_add(out, "}");
}

static const char *finish_reason(const struct api_reply *reply) {
    return reply->truncated                 ? "\"length\""
           : reply->kind == REPLY_TOOL_CALL ? "\"tool_calls\""
                                            : "\"stop\"";
}

/* A tool call's members, up to its arguments. */
static void write_tool_head(const struct api_call *call, const char *before, struct text *out) {
    put_id(out, before, "call_", call);
    put_string(out, ",\"type\":\"function\",\"function\":{\"name\":", call->reply.tool);
}

static HOT void write_reply(const struct api_call *call, struct text *out) {
    write_head(call, "\"chat.completion\"", out);
    for (int64_t choice = 0; choice <= call->more_choices; choice++) {
        put_number(out, choice ? "},{\"index\":" : ",\"choices\":[{\"index\":", choice);
        text_add(out, ",\"message\":{\"role\":\"assistant\",\"content\":");
        if (call->reply.kind == REPLY_TEXT) {
            put_text(out, "", &call->reply);
            text_add(out, ",\"refusal\":null");
        } else if (call->reply.kind == REPLY_REFUSAL) {
            put_text(out, "null,\"refusal\":", &call->reply);
        } else {
            write_tool_head(call, "null,\"refusal\":null,\"tool_calls\":[{\"id\":", out);
            put_text(out, ",\"arguments\":", &call->reply);
            text_add(out, "}}]");
        }
        put_json(out, "},\"logprobs\":null,\"finish_reason\":", finish_reason(&call->reply));
    }
    text_add(out, "}]");
    write_usage(&call->request, out);
    text_add(out, "}");
}

static struct text *begin_chunk(const struct api_call *call, struct event_writer *events) {
    struct text *out = event_begin(events, NULL);
    write_head(call, "\"chat.completion.chunk\"", out);
    return out;
}

static struct text *begin_delta(const struct api_call *call, int64_t choice,
                                struct event_writer *events) {
    struct text *out = begin_chunk(call, events);
    put_number(out,
               call->include_usage ? ",\"usage\":null,\"choices\":[{\"index\":"
                                   : ",\"choices\":[{\"index\":",
               choice);
    text_add(out, ",\"delta\":{");
    return out;
}

static void end_delta(const char *reason, struct event_writer *events) {
    put_json(events->out, "},\"logprobs\":null,\"finish_reason\":", reason);
    event_end(events, "}]}");
}

static void write_opening(const struct api_call *call, struct event_writer *events) {
    for (int64_t choice = 0; choice <= call->more_choices; choice++) {
        put_json(begin_delta(call, choice, events), "\"role\":\"assistant\",\"content\":",
                 call->reply.kind == REPLY_TEXT ? "\"\"" : "null");
        end_delta("null", events);
    }
    for (int64_t choice = 0; call->reply.tool && choice <= call->more_choices; choice++) {
        write_tool_head(call,
                        "\"tool_calls\":[{\"index\":0,\"id\":", begin_delta(call, choice, events));
        text_add(events->out, ",\"arguments\":\"\"}}]");
        end_delta("null", events);
    }
}

static void write_piece(const struct api_call *call, const char *quoted,
                        struct event_writer *events) {
    static const char *const members[] = {
        [REPLY_TEXT] = "\"content\":",
        [REPLY_REFUSAL] = "\"refusal\":",
        [REPLY_TOOL_CALL] = "\"tool_calls\":[{\"index\":0,\"function\":{\"arguments\":"};
    for (int64_t choice = 0; choice <= call->more_choices; choice++) {
        put_json(begin_delta(call, choice, events), members[call->reply.kind], quoted);
        text_add(events->out, call->reply.tool ? "}}]" : "");
        end_delta("null", events);
    }
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    for (int64_t choice = 0; choice <= call->more_choices; choice++) {
        begin_delta(call, choice, events);
        end_delta(finish_reason(&call->reply), events);
    }
    if (call->include_usage) {
        struct text *out = begin_chunk(call, events);
        text_add(out, ",\"choices\":[]");
        write_usage(&call->request, out);
        event_end(events, "}");
    }
    event_write(events, NULL, "[DONE]");
}

static void write_failure(struct event_writer *events) {
    event_write(events, NULL, "{" OVERLOADED_MEMBER "}");
}

static struct event_meaning read_event(const cJSON *event, const char *data) {
    const cJSON *choice = cJSON_GetArrayItem(json_get(event, "choices"), 0);
    return (struct event_meaning){
        .has_text = *json_string(json_get(choice, "delta"), "content", ""),
        .finishes = starts_with(data, "[DONE]") || json_string(choice, "finish_reason", NULL),
        .fails = cJSON_IsObject(json_get(event, "error")) || *json_string(event, "error", ""),
    };
}

/* OpenAI's reasoning models refuse the older max_tokens. */
static void write_request(const struct request *request, const char *prompt, struct text *out) {
    api_write_messages(request, "max_completion_tokens", prompt, out);
}

const struct api chat_api = {
    .name = "chat",
    .prompt_keys = (const char *const[]){"messages", "tools", NULL},
    .read = read_chat,
    .write_reply = write_reply,
    .stream = &(const struct api_stream){write_opening, write_piece, write_closing, write_failure},
    .write_request = write_request,
    .read_event = read_event,
};
