/* Amazon Bedrock. A 429 has no hint and no rate headers, and only its message names the limit.
 * Sources: botocore's model of bedrock-runtime, and the guide's page on token burndown. */
#include "common/memory.h"
#include "mockserver/dialects/providers/openai.h"

#include <arpa/inet.h>
#include <zlib.h>

/* The name of the event with which a stream fails, in Messages too. */
#define FAILURE_EVENT "error"
#define FAILURE_DATA "{\"message\":\"The model is overloaded.\"}"

/* Bedrock's Converse API. A reply is one content block. */

static bool read_request(const cJSON *body, struct api_call *call) {
    JSON_EACH (item, json_get(body, "messages")) {
        const cJSON *blocks = json_get(item, "content");
        if (json_first_with(blocks, "toolUse")) {
            call->tool_rounds++;
        } else if (json_is(item, "role", "user") && !json_first_with(blocks, "toolResult")) {
            call->tool_rounds = 0;
        }
    }
    JSON_EACH (item, json_at(body, "toolConfig.tools")) {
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
            return api_refuse(call, "outputConfig", "its schema must be a string of JSON");
        }
        json_put(format, "schema", schema);
        call->wishes.schema = schema;
    }
    return api_read_messages(body, call) &&
           api_read_max_tokens(json_get(body, "inferenceConfig"), "maxTokens", call);
}

static void write_request(const struct request *request, const char *prompt, struct text *out) {
    put_string(out, "{\"messages\":[{\"role\":\"user\",\"content\":[{\"text\":", prompt);
    put_integer(out, "}]}],\"inferenceConfig\":{\"maxTokens\":", larger(1, request->max_tokens));
    text_add(out, "}}");
}

static void read_event(const cJSON *event, struct event_reader *reader) {
    reader->text_events += json_at(event, "delta.text") != NULL;
    reader->finished |= json_get(event, "stopReason") != NULL;
    reader->failed |= json_string(event, "message", NULL) != NULL;
}

#define MESSAGE "{\"output\":{\"message\":{\"role\":\"assistant\",\"content\":["
#define TOOL_USE "{\"toolUse\":{\"toolUseId\":\"tooluse_$id\",\"name\":$tool"
#define USAGE                                                                                      \
    "\"usage\":{\"inputTokens\":$input,\"outputTokens\":$output,\"totalTokens\":$total},"          \
    "\"metrics\":{\"latencyMs\":0}"
#define BLOCK "{\"contentBlockIndex\":0"

static const struct api converse_api = {
    .name = "converse",
    .prompt_keys = {"messages", "system", "toolConfig"},
    .read = read_request,
    .reply = {{IF_WORDS, MESSAGE "{\"text\":$text}"},
              {IF_TOOL_CALL, MESSAGE TOOL_USE ",\"input\":$arguments}}"},
              {ALWAYS, "]}},\"stopReason\":\"$stop\"," USAGE "}"}},
    .opening = {{ALWAYS, "{\"role\":\"assistant\"}", "messageStart"},
                {IF_TOOL_CALL, BLOCK ",\"start\":" TOOL_USE "}}}", "contentBlockStart"}},
    .piece = {{IF_WORDS, BLOCK ",\"delta\":{\"text\":$piece}}", "contentBlockDelta"},
              {IF_TOOL_CALL, BLOCK ",\"delta\":{\"toolUse\":{\"input\":$piece}}}",
               "contentBlockDelta"}},
    .closing = {{ALWAYS, BLOCK "}", "contentBlockStop"},
                {ALWAYS, "{\"stopReason\":\"$stop\"}", "messageStop"},
                {ALWAYS, "{" USAGE "}", "metadata"}},
    .failure = {{ALWAYS, FAILURE_DATA, FAILURE_EVENT}},
    .stop_reasons = {"end_turn", "tool_use", "content_filtered"},
    .truncated_reason = "max_tokens",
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

static void write_frame(const struct reply_writer *writer, const char *template) {
    bool fails = strcmp(writer->event, FAILURE_EVENT) == 0;
    bool is_wrapped = !fails && writer->call->api != &converse_api; /* as InvokeModel does */
    struct text frame = {0};
    add_header(":message-type", fails ? "exception" : "event", &frame);
    add_header(":content-type", "application/json", &frame);
    const char *type = is_wrapped ? "chunk" : writer->event;
    add_header(fails ? ":exception-type" : ":event-type",
               fails ? "serviceUnavailableException" : type, &frame);
    size_t headers_length = frame.length;

    struct text *out = writer->out; /* holds the data until the frame takes its place */
    size_t start = out->length;
    template_write(writer, fails ? FAILURE_DATA : template);
    if (is_wrapped) {
        put_base64(&frame, "{\"bytes\":", out->data + start, out->length - start);
    }
    text_add(&frame, is_wrapped ? "}" : out->data + start);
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

static const struct framing aws_event_stream = {"application/vnd.amazon.eventstream", write_frame,
                                                feed};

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
        text_printf(body, ",\"message\":\"" TOO_MANY "%s%s" PLEASE_WAIT "\"",
                    limit_counts_requests(error->limit) ? "requests" : "tokens",
                    error->limit == LIMIT_RPD || error->limit == LIMIT_TPD ? " per day" : "");
    } else if (error->overloaded) {
        put_string(body, ",\"message\":", TOO_MANY "connections" PLEASE_WAIT);
    } else {
        put_error_message(body, ",\"message\":", error);
    }
    text_add(body, "}");
}

static enum retrylab_code read_error(const cJSON *body) {
    const char *message = json_string(body, "message", "");
    return starts_with(json_string(body, ERROR_NAME_KEY, ""), QUOTA_NAME) ? RETRYLAB_QUOTA
           : starts_with(message, TOO_MANY "requests")                    ? RETRYLAB_REQUEST_LIMIT
           : starts_with(message, TOO_MANY "tokens")                      ? RETRYLAB_TOKEN_LIMIT
                                                                          : RETRYLAB_NO_CODE;
}

const struct dialect bedrock_dialect = {
    .name = "bedrock",
    .prefixes = {"/bedrock"},
    .routes = {{MODEL_PATH "/converse", &converse_api, STREAMS_NEVER},
               {MODEL_PATH "/converse-stream", &converse_api, STREAMS_ALWAYS},
               {MODEL_PATH "/invoke", &messages_api, STREAMS_NEVER},
               {MODEL_PATH "/invoke-with-response-stream", &messages_api, STREAMS_ALWAYS}},
    .routes_help = "Bedrock's /model/ID/converse",
    OPENAI_MODELS,
    .call_path = MODEL_PATH "/converse",
    .stream_path = MODEL_PATH "/converse-stream",
    .key_header = "Authorization",
    .key_prefix = "Bearer ",
    .request_id_header = "x-amzn-RequestId",
    .request_id_digits = 32,
    .hint_place = HINT_NOWHERE,
    CHARGES_INPUT_AND_MAX_TOKENS,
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
    .url_variables = {{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ""},
                      {"AWS_BEDROCK_RUNTIME_ENDPOINT", ""},
                      {"ANTHROPIC_BEDROCK_BASE_URL", ""}},
    .key_variable = "AWS_ACCESS_KEY_ID",
};
