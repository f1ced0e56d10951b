/* The Chat Completions API. */
#include "mockserver/dialects/api.h"

enum { MOST_CHOICES = 128 };

static int64_t count_rounds(const cJSON *messages) {
    int64_t rounds = 0;
    JSON_EACH (message, messages) {
        bool calls_tools = cJSON_GetArrayItem(json_get(message, "tool_calls"), 0);
        rounds = json_is(message, "role", "user") ? 0 : rounds + calls_tools;
    }
    return rounds;
}

static bool read_chat(const cJSON *body, struct api_call *call) {
    int64_t choices = 1;
    if (!api_read_messages(body, call) ||
        !api_read_max_tokens(body, "max_completion_tokens", call) ||
        !api_read_count(body, "n", MOST_CHOICES, &choices, call) ||
        !read_openai_wishes(body, json_get(body, "response_format"), call)) {
        return false;
    }
    call->include_usage = cJSON_IsTrue(json_get(json_get(body, "stream_options"), "include_usage"));
    call->more_copies = choices - 1;
    call->tool_rounds = call->wishes.tool_count ? count_rounds(json_get(body, "messages")) : 0;
    return true;
}

/* $usage */
static void write_null_usage(const struct reply_writer *writer) {
    text_add(writer->out, writer->call->include_usage ? "\"usage\":null," : "");
}

static void read_event(const cJSON *event, struct event_reader *reader) {
    const cJSON *choice = cJSON_GetArrayItem(json_get(event, "choices"), 0);
    bool is_done = cJSON_IsRaw(event) && starts_with(event->valuestring, "[DONE]");
    reader->text_events += *json_string(json_get(choice, "delta"), "content", "") != '\0';
    reader->finished |= is_done || json_string(choice, "finish_reason", NULL);
    reader->failed |= cJSON_IsObject(json_get(event, "error")) || *json_string(event, "error", "");
}

#define HEAD(object)                                                                               \
    "{\"id\":\"chatcmpl-$id\",\"object\":\"" object "\",\"created\":$created,\"model\":$model,"    \
    "\"service_tier\":\"default\"," /* LiteLLM requires it of Groq */
#define USAGE                                                                                      \
    "\"usage\":{\"prompt_tokens\":$input,\"completion_tokens\":$output,\"total_tokens\":$total}"
#define TOOL_CALL(arguments)                                                                       \
    "\"id\":\"call_$id\",\"type\":\"function\",\"function\":{\"name\":$tool,"                      \
    "\"arguments\":" arguments "}"
#define CHOICE(content)                                                                            \
    "{\"index\":$index,\"message\":{\"role\":\"assistant\",\"content\":" content                   \
    "},\"logprobs\":null,\"finish_reason\":\"$stop\"}"
#define CHUNK HEAD("chat.completion.chunk")
#define DELTA(members, reason)                                                                     \
    CHUNK "$usage\"choices\":[{\"index\":$index,\"delta\":{" members                               \
          "},\"logprobs\":null,\"finish_reason\":" reason "}]}"

const struct api chat_api = {
    .name = "chat",
    .prompt_keys = {"messages", "tools"},
    .read = read_chat,
    .reply = {{ALWAYS, HEAD("chat.completion") "\"choices\":["},
              {IF_TEXT, CHOICE("$text,\"refusal\":null"), .repeats = true},
              {IF_REFUSAL, CHOICE("null,\"refusal\":$text"), .repeats = true},
              {IF_TOOL_CALL,
               CHOICE("null,\"refusal\":null,\"tool_calls\":[{" TOOL_CALL("$text") "}]"),
               .repeats = true},
              {ALWAYS, "]," USAGE "}"}},
    .opening =
        {{IF_TEXT, DELTA("\"role\":\"assistant\",\"content\":\"\"", "null"), .repeats = true},
         {IF_REFUSAL, DELTA("\"role\":\"assistant\",\"content\":null", "null"), .repeats = true},
         {IF_TOOL_CALL, DELTA("\"role\":\"assistant\",\"content\":null", "null"), .repeats = true},
         {IF_TOOL_CALL, DELTA("\"tool_calls\":[{\"index\":0," TOOL_CALL("\"\"") "}]", "null"),
          .repeats = true}},
    .piece = {{IF_TEXT, DELTA("\"content\":$piece", "null"), .repeats = true},
              {IF_REFUSAL, DELTA("\"refusal\":$piece", "null"), .repeats = true},
              {IF_TOOL_CALL,
               DELTA("\"tool_calls\":[{\"index\":0,\"function\":{\"arguments\":$piece}}]", "null"),
               .repeats = true}},
    .closing = {{ALWAYS, DELTA("", "\"$stop\""), .repeats = true},
                {IF_USAGE_ASKED, CHUNK "\"choices\":[]," USAGE "}"},
                {ALWAYS, "[DONE]"}},
    .failure = {{ALWAYS, "{" OVERLOADED_MEMBER "}"}},
    .stop_reasons = {"stop", "tool_calls", "stop"},
    .truncated_reason = "length",
    .write_own = write_null_usage,
    .max_tokens_key = "max_completion_tokens", /* reasoning models refuse the older max_tokens */
    .write_request = api_write_messages,
    .read_event = read_event,
};
