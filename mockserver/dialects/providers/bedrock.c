/* Amazon Bedrock. A 429 has no hint and no rate headers, and only its message names the limit.
 * Sources: botocore's model of bedrock-runtime, and the guide's page on token burndown. */
#include "common/memory.h"
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/dialect.h"
#include "mockserver/dialects/json_writing.h"
#include "mockserver/dialects/providers/openai.h"

#include <arpa/inet.h>
#include <string.h>
#include <zlib.h>

/* The name of the event with which a stream fails, in Messages too. */
#define FAILURE_EVENT "error"

/* Bedrock's Converse API. A reply is one content block. */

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

static const char *stop_reason(const struct api_reply *reply) {
    static const char *const reasons[] = {[REPLY_TEXT] = "end_turn",
                                          [REPLY_TOOL_CALL] = "tool_use",
                                          [REPLY_REFUSAL] = "content_filtered"};
    return reply->truncated ? "max_tokens" : reasons[reply->kind];
}

static void write_usage(const struct request *request, const char *before, struct text *out) {
    text_add(out, before);
    put_number(out, "\"usage\":{\"inputTokens\":", request->input_tokens);
    put_number(out, ",\"outputTokens\":", request->output_tokens);
    put_number(out, ",\"totalTokens\":", request->input_tokens + request->output_tokens);
    text_add(out, "},\"metrics\":{\"latencyMs\":0}}");
}

static void begin_tool_use(const struct api_call *call, struct text *out) {
    put_id(out, "{\"toolUse\":{\"toolUseId\":", "tooluse_", call);
    put_string(out, ",\"name\":", call->reply.tool);
}

static void write_reply(const struct api_call *call, struct text *out) {
    text_add(out, "{\"output\":{\"message\":{\"role\":\"assistant\",\"content\":[");
    if (call->reply.kind == REPLY_TOOL_CALL) {
        begin_tool_use(call, out);
        put_arguments(out, ",\"input\":", &call->reply);
        text_add(out, "}");
    } else {
        put_text(out, "{\"text\":", &call->reply);
    }
    put_string(out, "}]}},\"stopReason\":", stop_reason(&call->reply));
    write_usage(&call->request, ",", out);
}

static void write_opening(const struct api_call *call, struct event_writer *events) {
    event_write(events, "messageStart", "{\"role\":\"assistant\"}");
    if (call->reply.kind == REPLY_TOOL_CALL) {
        text_add(event_begin(events, "contentBlockStart"), "{\"contentBlockIndex\":0,\"start\":");
        begin_tool_use(call, events->out);
        event_end(events, "}}}");
    }
}

static void write_piece(const struct api_call *call, const char *quoted,
                        struct event_writer *events) {
    bool is_tool = call->reply.kind == REPLY_TOOL_CALL;
    text_add(event_begin(events, "contentBlockDelta"), "{\"contentBlockIndex\":0");
    put_json(events->out,
             is_tool ? ",\"delta\":{\"toolUse\":{\"input\":" : ",\"delta\":{\"text\":", quoted);
    event_end(events, is_tool ? "}}}" : "}}");
}

static void write_closing(const struct api_call *call, struct event_writer *events) {
    event_write(events, "contentBlockStop", "{\"contentBlockIndex\":0}");
    put_string(event_begin(events, "messageStop"), "{\"stopReason\":", stop_reason(&call->reply));
    event_end(events, "}");
    write_usage(&call->request, "{", event_begin(events, "metadata"));
    event_end(events, "");
}

/* The framing has the words. */
static void write_failure(struct event_writer *events) {
    event_write(events, FAILURE_EVENT, "{}");
}

static struct event_meaning read_event(const cJSON *event, const char *data) {
    (void)data;
    return (struct event_meaning){
        .has_text = json_at(event, "delta.text"),
        .finishes = json_get(event, "stopReason"),
        .fails = json_string(event, "message", NULL),
    };
}

static const struct api converse_api = {
    .name = "converse",
    .prompt_keys = (const char *const[]){"messages", "system", "toolConfig", NULL},
    .read = read_request,
    .write_reply = write_reply,
    .stream = &(const struct api_stream){write_opening, write_piece, write_closing, write_failure},
    .write_request = write_request,
    .read_event = read_event,
};

/* AWS's event stream. A frame is its length, its headers' length, a CRC-32 of those two, the
 * headers, the payload, and a CRC-32 of all before. Numbers are big-endian. */

/* LONGEST_FRAME bounds what a server can make a client hold. */
enum { WORD = 4, PRELUDE = 3 * WORD, STRING_TYPE = 7, LONGEST_FRAME = 1 << 20 };

static void add_word(size_t value, struct text *out) {
    uint32_t word = htonl((uint32_t)value);
    text_add_bytes(out, (const char *)&word, WORD);
}

static size_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, WORD);
    return ntohl(word);
}

static void add_checksum(size_t start, struct text *out) {
    add_word(crc32_z(0, (const unsigned char *)out->data + start, out->length - start), out);
}

/* Names and values are ours, and shorter than 128 bytes. */
static void add_header(const char *name, const char *value, struct text *out) {
    text_add_bytes(out, &(char){(char)strlen(name)}, 1);
    text_add(out, name);
    text_add_bytes(out, (char[]){STRING_TYPE, 0, (char)strlen(value)}, 3);
    text_add(out, value);
}

/* The name waits ahead of the data, until end_frame puts a frame in place of both. */
static void begin_frame(const char *name, struct text *out) {
    text_add_bytes(out, name, strlen(name) + 1);
}

static void end_frame(size_t start, struct text *out) {
    static const char *const converse_events[] = {"messageStart",
                                                  "contentBlockStart",
                                                  "contentBlockDelta",
                                                  "contentBlockStop",
                                                  "messageStop",
                                                  "metadata",
                                                  NULL};
    const char *name = out->data + start;
    const char *data = name + strlen(name) + 1;
    bool fails = strcmp(name, FAILURE_EVENT) == 0;
    struct text frame = {0};
    add_header(":message-type", fails ? "exception" : "event", &frame);
    add_header(":content-type", "application/json", &frame);
    bool is_converse = index_of(name, converse_events) >= 0;
    add_header(fails ? ":exception-type" : ":event-type",
               fails         ? "serviceUnavailableException"
               : is_converse ? name
                             : "chunk",
               &frame);
    size_t headers_length = frame.length;
    if (fails || is_converse) {
        text_add(&frame, fails ? "{\"message\":\"The model is overloaded.\"}" : data);
    } else { /* InvokeModel wraps the model's own event */
        put_base64(&frame, "{\"bytes\":", data, strlen(data));
        text_add(&frame, "}");
    }
    out->length = start;
    add_word(PRELUDE + frame.length + WORD, out);
    add_word(headers_length, out);
    add_checksum(start, out);
    text_add_bytes(out, frame.data, frame.length);
    add_checksum(start, out);
    text_free(&frame);
}

/* A prelude that makes no sense stays where it is, so the rest is dropped and the stream is cut. */
static void feed(struct event_reader *reader, const char *bytes, size_t count) {
    struct text *frame = &reader->pending;
    while (count) {
        bool has_prelude = frame->length >= PRELUDE;
        size_t wanted = has_prelude ? word_at(frame->data) : PRELUDE;
        size_t payload = has_prelude ? PRELUDE + word_at(frame->data + WORD) : 0;
        if (wanted > LONGEST_FRAME || payload + WORD > wanted) {
            return;
        }
        size_t taken = count < wanted - frame->length ? count : wanted - frame->length;
        text_add_bytes(frame, bytes, taken);
        bytes += taken;
        count -= taken;
        if (has_prelude && frame->length == wanted) {
            frame->data[wanted - WORD] = '\0';
            event_reader_take(reader, frame->data + payload);
            text_clear(frame);
        }
    }
}

static const struct framing aws_event_stream = {"application/vnd.amazon.eventstream", begin_frame,
                                                end_frame, feed};

/* The dialect. */

#define MODEL_PATH "/model/" MODEL_IN_PATH
#define QUOTA_NAME "ServiceQuotaExceededException"
#define TOO_MANY "Too many "
#define PLEASE_WAIT ", please wait before trying again."

/* These change often, so a scenario can give its own. The first that fits is taken. */
static int64_t output_rate(const char *model) {
    static const struct {
        const char *words;
        int64_t rate;
    } rates[] = {
        {"claude-opus-4-8", 15}, {"claude-sonnet-5", 10}, {"claude-opus-5", 10}, {"claude", 5}};
    for (size_t i = 0; model && i < COUNT_OF(rates); i++) {
        if (strstr(model, rates[i].words)) {
            return rates[i].rate;
        }
    }
    return 1;
}

static const char *error_name(int status, enum cause cause) {
    static const struct status_words names[] = {
        {400, "ValidationException"},         {401, "UnrecognizedClientException"},
        {403, "AccessDeniedException"},       {404, "ResourceNotFoundException"},
        {408, "ModelTimeoutException"},       {424, "ModelErrorException"},
        {429, "ThrottlingException"},         {500, "InternalServerException"},
        {503, "ServiceUnavailableException"}, {0},
    };
    return cause == CAUSE_QUOTA ? QUOTA_NAME : status_words_find(names, status)->text;
}

static void write_error(const struct api_error *error, struct text *body) {
    put_string(body, "{\"" ERROR_NAME_KEY "\":", error_name(error->status, error->cause));
    if (cause_is_limit(error->cause)) {
        put_json(body, ",\"message\":\"" TOO_MANY,
                 limit_counts_requests(error->limit) ? "requests" : "tokens");
        put_json(body, error->limit == LIMIT_RPD || error->limit == LIMIT_TPD ? " per day" : "",
                 PLEASE_WAIT "\"");
    } else if (error->overloaded) {
        put_string(body, ",\"message\":", TOO_MANY "connections" PLEASE_WAIT);
    } else {
        put_error_message(body, ",\"message\":", error);
    }
    text_add(body, "}");
}

static bool read_error(const cJSON *body, struct retrylab_reply *reply) {
    const char *message = json_string(body, "message", "");
    if (starts_with(json_string(body, ERROR_NAME_KEY, ""), QUOTA_NAME)) {
        reply->code = RETRYLAB_QUOTA;
    } else if (starts_with(message, TOO_MANY "requests")) {
        reply->code = RETRYLAB_REQUEST_LIMIT;
    } else if (starts_with(message, TOO_MANY "tokens")) {
        reply->code = RETRYLAB_TOKEN_LIMIT;
    }
    return reply->code != RETRYLAB_NO_CODE;
}

const struct dialect bedrock_dialect = {
    .name = "bedrock",
    .prefixes = (const char *const[]){"/bedrock", NULL},
    .routes =
        (const struct api_route[]){
            {MODEL_PATH "/converse", &converse_api, STREAMS_NEVER},
            {MODEL_PATH "/converse-stream", &converse_api, STREAMS_ALWAYS},
            {MODEL_PATH "/invoke", &messages_api, STREAMS_NEVER},
            {MODEL_PATH "/invoke-with-response-stream", &messages_api, STREAMS_ALWAYS},
            {0}},
    .routes_help = "Bedrock's /model/ID/converse",
    .models = &openai_models,
    .call_path = MODEL_PATH "/converse",
    .stream_path = MODEL_PATH "/converse-stream",
    .key_header = "Authorization",
    .key_prefix = "Bearer ",
    .request_id_header = "x-amzn-RequestId",
    .request_id_digits = 32,
    .rate_headers = &no_rate_headers,
    .hint_place = HINT_NOWHERE,
    .charge = charge_input_and_max_tokens,
    .charge_help = "its input plus max_tokens",
    .counting = &token_bucket,
    .overload = CAUSE_503,
    .output_rate = output_rate,
    .cache_reads_are_free = true,
    .write_error = write_error,
    .read_error = read_error,
    .codes = CODE_BIT(RETRYLAB_REQUEST_LIMIT) | CODE_BIT(RETRYLAB_TOKEN_LIMIT) |
             CODE_BIT(RETRYLAB_QUOTA),
    .statuses = {[CAUSE_QUOTA] = 400},
    .error_header = "x-amzn-ErrorType",
    .error_name = error_name,
    .framing = &aws_event_stream,
    .url_variables = (const struct url_variable[]){{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ""},
                                                   {"AWS_BEDROCK_RUNTIME_ENDPOINT", ""},
                                                   {"ANTHROPIC_BEDROCK_BASE_URL", ""},
                                                   {0}},
    .key_variable = "AWS_ACCESS_KEY_ID",
};
