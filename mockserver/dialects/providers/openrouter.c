/* OpenRouter: OpenAI's APIs, with a 402 for no credit, a model's failure under a 200, and the time
 * of a limit's reset in the body. Sources: its page on errors, and its users' logs. */
#include "common/times.h"
#include "mockserver/dialects/providers/openai.h"

#include <math.h>

#define NO_CREDIT "Insufficient credits"
#define RESET_KEY "X-RateLimit-Reset"

static void write_error(const struct api_error *error, struct text *body) {
    put_integer(body, "{\"error\":{\"code\":", error->status);
    if (error->cause == CAUSE_QUOTA) {
        put_string(body, ",\"message\":", NO_CREDIT ". Add more to go on.");
    } else {
        put_error_message(body, ",\"message\":", error);
    }
    if (error->hint_us != UNSET) {
        text_add(body, ",\"metadata\":{\"headers\":{");
        if (error->has_figures) {
            text_printf(body, "\"X-RateLimit-Limit\":\"%lld\",\"X-RateLimit-Remaining\":\"%lld\",",
                        (long long)error->size, (long long)larger(0, error->size - error->used));
        }
        put_integer(body, "\"" RESET_KEY "\":\"",
                    divide_up(error->now_unix_us + error->hint_us, MILLISECOND_US));
        text_add(body, "\"}}");
    }
    text_add(body, "}}");
}

static enum retrylab_code read_error(const cJSON *body) {
    const char *message = json_string(json_get(body, "error"), "message", "");
    return starts_with(message, NO_CREDIT) ? RETRYLAB_QUOTA : RETRYLAB_NO_CODE;
}

static int64_t read_hint(const cJSON *body, int64_t now_unix_us) {
    double unix_ms;
    if (!number_parse(json_string(json_at(body, "error.metadata.headers"), RESET_KEY, ""),
                      &unix_ms)) {
        return UNSET;
    }
    return llround(
        fmax(0, fmin(unix_ms * MILLISECOND_US - (double)now_unix_us, (double)LONGEST_US)));
}

const struct dialect openrouter_dialect = {
    .name = "openrouter",
    OPENAI_COMPATIBLE,
    .prefixes = {"/api/v1"},
    .routes_help = "OpenRouter's /api/v1",
    .call_path = "/api/v1/chat/completions",
    .hint_place = HINT_AS_INSTANT_IN_BODY,
    CHARGES_INPUT_AND_OUTPUT,
    .counting = &fixed_windows,
    .overload = CAUSE_503,
    .write_error = write_error,
    .read_error = read_error,
    .read_hint = read_hint,
    .codes = CODE_BIT(RETRYLAB_QUOTA) | CODE_BIT(RETRYLAB_TOO_LARGE),
    .statuses = {[CAUSE_QUOTA] = 402, [CAUSE_502] = 200},
    .url_variables = {{"OPENROUTER_BASE_URL", "/api/v1"}, {"OPENROUTER_API_BASE", "/api/v1"}},
    .key_variable = "OPENROUTER_API_KEY",
};
