/* Groq: OpenAI's APIs and errors, with a 413 for a request above the whole limit, and request
 * headers that count the day. Sources: its page on rate limits, and its users' logs. */
#include "mockserver/dialects/providers/openai.h"

const struct dialect groq_dialect = {
    .name = "groq",
    OPENAI_COMPATIBLE,
    .prefixes = {"/groq/openai/v1", "/openai/v1"},
    .routes_help = "Groq's /groq/openai/v1",
    .call_path = "/openai/v1/chat/completions",
    .rate_headers = {OPENAI_RATE_NAMES, .reset_form = RESET_DURATION, .requests_are_daily = true},
    .hint_place = HINT_IN_RETRY_AFTER,
    CHARGES_INPUT_AND_MAX_TOKENS,
    .counting = &token_bucket,
    .cache_reads_are_free = true,
    .overload = CAUSE_503,
    OPENAI_ERRORS,
    .statuses = {[CAUSE_TOO_LARGE] = 413},
    .url_variables = {{"GROQ_BASE_URL", "/groq"}, {"GROQ_API_BASE", "/groq/openai/v1"}},
    .key_variable = "GROQ_API_KEY",
};
