/* vLLM: OpenAI's APIs with no limiter of its own, and a 503 when its queue is full. Source: its
 * error_response.py, and the option --max-num-queued-reqs. */
#include "mockserver/dialects/providers/openai.h"

static void write_error(const struct api_error *error, struct text *body) {
    static const struct status_words types[] = {
        {400, "BadRequestError"},     {404, "NotFoundError"},           {429, "RateLimitError"},
        {500, "InternalServerError"}, {503, "ServiceUnavailableError"}, {0},
    };
    put_error_message(body, "{\"error\":{\"message\":", error);
    put_string(body, ",\"type\":", status_words_find(types, error->status)->text);
    put_string(body, ",\"param\":", error->param);
    put_integer(body, ",\"code\":", error->status);
    text_add(body, "}}");
}

const struct dialect vllm_dialect = {
    .name = "vllm",
    OPENAI_COMPATIBLE,
    .prefixes = {"/vllm/v1", "/v1"},
    .routes_help = "vLLM's /vllm/v1",
    .call_path = "/v1/chat/completions",
    .hint_place = HINT_NOWHERE,
    CHARGES_INPUT_AND_OUTPUT,
    .counting = &token_bucket,
    .overload = CAUSE_503,
    .write_error = write_error,
    .read_error = openai_read_error,
    .codes = CODE_BIT(RETRYLAB_TOO_LARGE),
    .url_variables = {{"HOSTED_VLLM_API_BASE", "/vllm/v1"}},
    .key_variable = "HOSTED_VLLM_API_KEY",
};
