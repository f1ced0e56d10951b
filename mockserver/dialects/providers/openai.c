/* OpenAI. Sources: its guides to rate limits and to error codes, and its SDKs' types. */
#include "mockserver/dialects/providers/openai.h"

static int64_t charge(const struct request *request) {
    return larger(request->max_tokens, request->input_tokens);
}

void openai_write_error(const struct api_error *error, struct text *body) {
    static const struct status_words by_status[] = {
        {400, "invalid_request_error"},
        {401, "invalid_request_error", "invalid_api_key"},
        {429, "requests", "rate_limit_exceeded"},
        {500, "server_error"},
        {503, "service_unavailable_error", "server_is_overloaded"},
        {529, "service_unavailable_error", "server_is_overloaded"},
        {0},
    };
    struct status_words words = *status_words_find(by_status, error->status);
    if (cause_is_limit(error->cause)) {
        words.text = limit_counts_requests(error->limit) ? "requests" : "tokens";
    } else if (error->cause == CAUSE_SLOW_DOWN) {
        words.text = "rate_limit_error";
        words.code = "slow_down";
    } else if (error->cause == CAUSE_QUOTA) {
        words.text = "insufficient_quota";
        words.code = error->quota_code;
    }
    put_error_message(body, "{\"error\":{\"message\":", error);
    put_string(body, ",\"type\":", words.text);
    put_string(body, ",\"param\":", error->param);
    put_string(body, ",\"code\":", words.code);
    text_add(body, "}}");
}

enum retrylab_code openai_read_error(const cJSON *body) {
    const cJSON *error = json_get(body, "error");
    const char *type = json_string(error, "type", "");
    const char *code = json_string(error, "code", "");
    if (strcmp(type, "insufficient_quota") == 0 || strcmp(code, "insufficient_quota") == 0 ||
        strcmp(code, "credit_balance_exhausted") == 0 || ends_with(code, "_spend_limit_exceeded") ||
        ends_with(code, "_usage_limit_exceeded")) {
        return RETRYLAB_QUOTA;
    }
    return strcmp(code, "slow_down") == 0                                      ? RETRYLAB_SLOW_DOWN
           : starts_with(json_string(error, "message", ""), REQUEST_TOO_LARGE) ? RETRYLAB_TOO_LARGE
           : strcmp(type, "requests") == 0 ? RETRYLAB_REQUEST_LIMIT
           : strcmp(type, "tokens") == 0   ? RETRYLAB_TOKEN_LIMIT
                                           : RETRYLAB_NO_CODE;
}

const struct dialect openai_dialect = {
    .name = "openai",
    .prefixes = {"/v1"},
    OPENAI_COMPATIBLE,
    .call_path = "/v1/chat/completions",
    .rate_headers = {OPENAI_RATE_NAMES, .reset_form = RESET_DURATION},
    .hint_place = HINT_IN_RETRY_AFTER,
    .charge = charge,
    .charge_help = "the larger of its input and max_tokens",
    .counting = &token_bucket,
    .overload = CAUSE_503,
    OPENAI_ERRORS,
    .url_variables = {{"OPENAI_BASE_URL", "/v1"}, {"OPENAI_API_BASE", "/v1"}},
    .key_variable = "OPENAI_API_KEY",
};
