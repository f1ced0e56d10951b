/* Amazon Bedrock. A 429 has no hint and no rate headers, and only its message names the limit.
 * Sources: botocore's model of bedrock-runtime, and the guide's page on token burndown. */
#include "mockserver/dialects/providers/bedrock.h"

#include "common/memory.h"
#include "mockserver/dialects/apis/apis.h"
#include "mockserver/dialects/json_writing.h"
#include "mockserver/dialects/providers/openai.h"

#include <string.h>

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
    if (error->cause == CAUSE_RATE_LIMIT || error->cause == CAUSE_TOO_LARGE) {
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
