/* Anthropic. Sources: its pages on rate limits and on errors, and its SDKs' types. */
#include "mockserver/dialects/dialect.h"

#include <fnmatch.h>

#define RAMP_DETAIL "ramp_limit_exceeded"
#define QUOTA_DETAIL "enforced_spend_limit_reached"

/* No reply is documented for a request above a whole limit, so this ending is our own. */
#define TOO_LARGE_ADVICE "Reduce the prompt length or the maximum tokens requested."

static void add_grouped(int64_t number, struct text *out) {
    if (number >= 1000) {
        add_grouped(number / 1000, out);
    }
    text_printf(out, number >= 1000 ? ",%03lld" : "%lld", (long long)(number % 1000));
}

static void write_limit_message(const struct api_error *error, struct text *body) {
    static const char *const names[LIMIT_SLICE] = {
        [LIMIT_RPM] = "requests per minute",      [LIMIT_TPM] = "tokens per minute",
        [LIMIT_ITPM] = "input tokens per minute", [LIMIT_OTPM] = "output tokens per minute",
        [LIMIT_RPD] = "requests per day",         [LIMIT_TPD] = "tokens per day",
    };
    text_add(body, ",\"message\":\"This request would exceed your organization's rate limit");
    if (error->has_figures) {
        text_add(body, " of ");
        add_grouped(error->size, body);
        text_printf(body, " %s", names[error->limit]);
    }
    text_add(body, error->cause == CAUSE_TOO_LARGE ? ". " TOO_LARGE_ADVICE "\"" : ".\"");
}

static void write_error(const struct api_error *error, struct text *body) {
    static const struct status_words types[] = {
        {400, "invalid_request_error"}, {401, "authentication_error"}, {402, "billing_error"},
        {403, "permission_error"},      {404, "not_found_error"},      {409, "conflict_error"},
        {413, "request_too_large"},     {429, "rate_limit_error"},     {500, "api_error"},
        {504, "timeout_error"},         {529, "overloaded_error"},     {0},
    };
    put_string(body, "{\"type\":\"error\",\"error\":{\"type\":",
               status_words_find(types, error->status)->text);
    if (cause_is_limit(error->cause)) {
        write_limit_message(error, body);
    } else {
        put_error_message(body, ",\"message\":", error);
    }
    if (error->cause == CAUSE_SLOW_DOWN || error->cause == CAUSE_QUOTA) {
        put_string(body, ",\"details\":{\"error_code\":",
                   error->cause == CAUSE_QUOTA ? QUOTA_DETAIL : RAMP_DETAIL);
        text_add(body, "}");
    }
    text_add(body, "},\"request_id\":\"");
    dialect_write_request_id(error->request, body);
    text_add(body, "\"}");
}

static enum retrylab_code read_error(const cJSON *body) {
    const cJSON *error = json_get(body, "error");
    const cJSON *details = json_get(error, "details");
    const char *message = json_string(error, "message", "");
    return json_is(details, "error_code", QUOTA_DETAIL)                ? RETRYLAB_QUOTA
           : json_is(details, "error_code", RAMP_DETAIL)               ? RETRYLAB_SLOW_DOWN
           : ends_with(message, TOO_LARGE_ADVICE)                      ? RETRYLAB_TOO_LARGE
           : fnmatch("*rate limit of * tokens per *", message, 0) == 0 ? RETRYLAB_TOKEN_LIMIT
                                                                       : RETRYLAB_NO_CODE;
}

#define RATE_PREFIX "anthropic-ratelimit-"
#define RATE_NAMES(unit)                                                                           \
    { RATE_PREFIX unit "-limit", RATE_PREFIX unit "-remaining", RATE_PREFIX unit "-reset" }

const struct dialect anthropic_dialect = {
    .name = "anthropic",
    .prefixes = {"/v1"},
    .routes = {{"/messages", &messages_api, STREAMS_IF_BODY_ASKS},
               {"/messages/count_tokens", &messages_count_api, STREAMS_NEVER}},
    .models = {"{\"data\":[",
               "{\"id\":$model,\"type\":\"model\",\"created_at\":\"2026-01-01T00:00:00Z\","
               "\"display_name\":$model}",
               "],\"has_more\":false,\"first_id\":\"" FIRST_MODEL "\",\"last_id\":$model}", ""},
    .call_path = "/v1/messages",
    .key_header = "x-api-key",
    .key_prefix = "",
    .version_header = {"anthropic-version", "2023-06-01"},
    .request_id_header = "request-id",
    .request_id_digits = 24,
    .rate_headers = {.prefix = RATE_PREFIX,
                     .names = {RATE_NAMES("requests"), RATE_NAMES("tokens"),
                               RATE_NAMES("input-tokens"), RATE_NAMES("output-tokens")},
                     .reset_form = RESET_INSTANT,
                     .token_step = 1000,
                     .sums_tokens = true},
    .hint_place = HINT_IN_RETRY_AFTER,
    CHARGES_INPUT_AND_OUTPUT,
    .counting = &token_bucket,
    .counts_output_as_produced = true,
    .cache_reads_are_free = true,
    .overload = CAUSE_529,
    .write_error = write_error,
    .read_error = read_error,
    .codes = CODE_BIT(RETRYLAB_SLOW_DOWN) | CODE_BIT(RETRYLAB_QUOTA) |
             CODE_BIT(RETRYLAB_TOO_LARGE) | CODE_BIT(RETRYLAB_TOKEN_LIMIT),
    .framing = &server_sent_events,
    .url_variables = {{"ANTHROPIC_BASE_URL", ""},
                      {"ANTHROPIC_API_URL", ""},
                      {"ANTHROPIC_API_BASE", ""}},
    .key_variable = "ANTHROPIC_API_KEY",
};
