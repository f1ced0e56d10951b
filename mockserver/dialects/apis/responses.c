/* The Responses API. A reply is one output item: a function call, or a message that holds the
 * text or the refusal. */
#include "mockserver/dialects/api.h"

#include <stdlib.h>

/* With `previous_response_id`, a request holds only the last round's results. So from the second
 * round on, a call's id says which round it is in. */
#define ROUND_STEM "call_round"

static int64_t count_rounds(const cJSON *input) {
    int64_t rounds = 0;
    bool was_result = false;
    JSON_EACH (item, input) {
        bool is_result = json_is(item, "type", "function_call_output");
        const char *id = json_string(item, "call_id", "");
        rounds = json_is(item, "role", "user") ? 0 : rounds + (is_result && !was_result);
        if (is_result && starts_with(id, ROUND_STEM)) {
            rounds = larger(rounds, smaller(strtol(id + strlen(ROUND_STEM), NULL, 10), INT32_MAX));
        }
        was_result = is_result;
    }
    return rounds;
}

static bool read_response(const cJSON *body, struct api_call *call) {
    const cJSON *input = json_get(body, "input");
    if (input && !cJSON_IsNull(input) && !cJSON_IsString(input) && !cJSON_IsArray(input)) {
        return api_refuse(call, "input", "must be a string or a list");
    }
    call->tool_rounds = count_rounds(input);
    return api_read_max_tokens(body, "max_output_tokens", call) &&
           read_openai_wishes(body, json_get(json_get(body, "text"), "format"), call);
}

/* $round, in a call's id. */
static void write_round(const struct reply_writer *writer) {
    if (writer->call->tool_rounds) {
        text_printf(writer->out, "round%lld_", (long long)writer->call->tool_rounds + 1);
    }
}

static void read_event(const cJSON *event, struct event_reader *reader) {
    const char *type = json_string(event, "type", "");
    reader->text_events += strcmp(type, "response.output_text.delta") == 0;
    reader->finished |= !strcmp(type, "response.completed") || !strcmp(type, "response.incomplete");
    reader->failed |= !strcmp(type, "error") || !strcmp(type, "response.failed");
}

#define HEAD                                                                                       \
    "{\"id\":\"resp_$id\",\"object\":\"response\",\"created_at\":$created,\"model\":$model,"       \
    "\"error\":null,\"parallel_tool_calls\":true,\"tool_choice\":\"auto\",\"tools\":[],"
#define TEXT(text) "{\"type\":\"output_text\",\"text\":" text ",\"annotations\":[]}"
#define REFUSAL(text) "{\"type\":\"refusal\",\"refusal\":" text "}"
#define MESSAGE(status, content)                                                                   \
    "{\"id\":\"msg_$id\",\"type\":\"message\",\"role\":\"assistant\",\"status\":\"" status         \
    "\",\"content\":[" content "]}"
#define CALL(status, arguments)                                                                    \
    "{\"id\":\"fc_$id\",\"type\":\"function_call\",\"call_id\":\"call_$round$id\",\"name\":$tool," \
    "\"status\":\"" status "\",\"arguments\":" arguments "}"

/* Events about the response, about its item, and about what is inside a message or a call. */
#define EVENT(name, members) "{\"type\":$event,\"sequence_number\":$sequence," members "}", name
#define BEGUN "\"response\":" HEAD "\"status\":\"in_progress\",\"output\":[]}"
#define ITEM(name, item) EVENT("response.output_item." name, "\"output_index\":0,\"item\":" item)
#define IN_MESSAGE(name, members)                                                                  \
    EVENT("response." name,                                                                        \
          "\"item_id\":\"msg_$id\",\"output_index\":0,\"content_index\":0," members)
#define IN_CALL(name, members)                                                                     \
    EVENT("response.function_call_arguments." name,                                                \
          "\"item_id\":\"fc_$id\",\"output_index\":0," members)

/* A stored prompt can supply both the model and the input. */
const struct api responses_api = {
    .name = "responses",
    .prompt_keys = {"input", "instructions", "tools"},
    .prompt_is_optional = true,
    .default_model = "mock",
    .read = read_response,
    .reply = {{IF_TEXT, HEAD "\"output\":[" MESSAGE("$stop", TEXT("$text"))},
              {IF_REFUSAL, HEAD "\"output\":[" MESSAGE("$stop", REFUSAL("$text"))},
              {IF_TOOL_CALL, HEAD "\"output\":[" CALL("$stop", "$text")},
              {IF_WHOLE, "],\"status\":\"$stop\",\"incomplete_details\":null,"},
              {IF_TRUNCATED,
               "],\"status\":\"$stop\",\"incomplete_details\":{\"reason\":\"max_output_tokens\"},"},
              {ALWAYS,
               "\"usage\":{\"input_tokens\":$input,\"input_tokens_details\":{\"cached_tokens\":0},"
               "\"output_tokens\":$output,\"output_tokens_details\":{\"reasoning_tokens\":0},"
               "\"total_tokens\":$total}}"}},
    .opening = {{ALWAYS, EVENT("response.created", BEGUN)},
                {ALWAYS, EVENT("response.in_progress", BEGUN)},
                {IF_TOOL_CALL, ITEM("added", CALL("in_progress", "\"\""))},
                {IF_WORDS, ITEM("added", MESSAGE("in_progress", ""))},
                {IF_TEXT, IN_MESSAGE("content_part.added", "\"part\":" TEXT("\"\""))},
                {IF_REFUSAL, IN_MESSAGE("content_part.added", "\"part\":" REFUSAL("\"\""))}},
    .piece = {{IF_TEXT, IN_MESSAGE("output_text.delta", "\"logprobs\":[],\"delta\":$piece")},
              {IF_REFUSAL, IN_MESSAGE("refusal.delta", "\"delta\":$piece")},
              {IF_TOOL_CALL, IN_CALL("delta", "\"delta\":$piece")}},
    .closing = {{IF_TEXT, IN_MESSAGE("output_text.done", "\"logprobs\":[],\"text\":$text")},
                {IF_TEXT, IN_MESSAGE("content_part.done", "\"part\":" TEXT("$text"))},
                {IF_TEXT, ITEM("done", MESSAGE("$stop", TEXT("$text")))},
                {IF_REFUSAL, IN_MESSAGE("refusal.done", "\"refusal\":$text")},
                {IF_REFUSAL, IN_MESSAGE("content_part.done", "\"part\":" REFUSAL("$text"))},
                {IF_REFUSAL, ITEM("done", MESSAGE("$stop", REFUSAL("$text")))},
                {IF_TOOL_CALL, IN_CALL("done", "\"name\":$tool,\"arguments\":$text")},
                {IF_TOOL_CALL, ITEM("done", CALL("$stop", "$text"))},
                {IF_WHOLE, EVENT("response.completed", "\"response\":$reply")},
                {IF_TRUNCATED, EVENT("response.incomplete", "\"response\":$reply")}},
    .failure = {{ALWAYS, EVENT("error", OVERLOADED_MEMBER)}},
    .stop_reasons = {"completed", "completed", "completed"},
    .truncated_reason = "incomplete",
    .write_own = write_round,
    .read_event = read_event,
};

const struct api responses_count_api = {
    .name = "input_tokens",
    .prompt_keys = {"input", "instructions", "tools"},
    .prompt_is_optional = true,
    .default_model = "mock",
    .is_free = true,
    .read = read_response,
    .reply = {{ALWAYS, "{\"object\":\"response.input_tokens\",\"input_tokens\":$input}"}},
};
