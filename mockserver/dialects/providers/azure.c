/* Azure OpenAI: OpenAI's APIs under a deployment's path, with a limiter and a 429 of its own.
 * Source: Microsoft's guide to managing quota. */
#include "mockserver/dialects/providers/openai.h"

/* Tokens are counted in fixed minutes, and requests in slices of 1 or 10 s. The stricter of the two
 * is the default, so that a plan made for it is safe under both. */
static const struct counting fixed_minutes = {WINDOW_FIXED, SECOND_US, false};

static void write_error(const struct api_error *error, struct text *body) {
    /* A request above the whole limit gets the usual 429, so a client cannot tell that it never
     * fits. */
    if (!cause_is_limit(error->cause)) {
        openai_write_error(error, body);
        return;
    }
    text_add(body, "{\"error\":{\"code\":\"429\",\"message\":\"");
    if (error->overloaded) {
        text_add(body, "The system is currently experiencing high demand and cannot process your "
                       "request.");
    } else {
        text_printf(body, "Requests to this deployment have exceeded %s rate limit.",
                    limit_counts_requests(error->limit) ? "call" : "token");
    }
    if (error->hint_us != UNSET) {
        text_printf(body, " Please retry after %lld seconds.",
                    (long long)divide_up(error->hint_us, SECOND_US));
    }
    text_add(body, "\"}}");
}

const struct dialect azure_dialect = {
    .name = "azure",
    .prefixes = {"/openai/deployments/" MODEL_IN_PATH, "/openai/v1", "/openai"},
    OPENAI_APIS,
    .routes_help = "under Azure's /openai/deployments/NAME",
    .call_path = "/openai/deployments/" MODEL_IN_PATH "/chat/completions?api-version=2024-10-21",
    .has_deployments = true,
    .key_header = "api-key",
    .key_prefix = "",
    .rate_headers = {OPENAI_RATE_NAMES, .reset_form = RESET_SECONDS},
    .hint_place = HINT_ALSO_IN_MS,
    CHARGES_INPUT_AND_MAX_TOKENS,
    .counting = &fixed_minutes,
    .overload = CAUSE_RATE_LIMIT,
    .write_error = write_error,
    .read_error = openai_read_error,
    .codes = CODE_BIT(RETRYLAB_SLOW_DOWN) | CODE_BIT(RETRYLAB_QUOTA),
    .sends_quota_code = true,
    .url_variables = {{"AZURE_OPENAI_ENDPOINT", ""}, {"AZURE_API_BASE", ""}},
    .key_variable = "AZURE_OPENAI_API_KEY",
};
