/* Retry libraries and frameworks whose rules the ordinary loop cannot express. Each wraps only the
 * call that opens a stream. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

/* LangChain reads Retry-After, or else a wait in the error's message. It never reads
 * retry-after-ms, but where a limit is used up OpenAI's message names that same wait. */
static bool find_langchain_hint(const struct retrylab_call *call,
                                const struct retrylab_reply *reply, int64_t *hint_us) {
    bool is_used_up = (reply->requests.limit && !reply->requests.remaining) ||
                      (reply->tokens.limit && reply->tokens.remaining < call->tokens);
    return hint_find(reply, READS_SECONDS | READS_DATE_BY_OWN_CLOCK, hint_us) ||
           (is_used_up && hint_find(reply, READS_MS, hint_us));
}

static struct retrylab_step retry_as_langchain(const struct retrylab_call *call,
                                               const struct retrylab_reply *reply) {
    const unsigned final = FAILURE_STREAM | FAILURE_400_TO_407 | FAILURE_409 | FAILURE_QUOTA;
    int64_t hint_us = 0;
    if ((failure_of(reply) & final) || reply->status == 413 ||
        (reply->status == 429 && !find_langchain_hint(call, reply, &hint_us))) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    if (hint_us > MINUTE_US) {
        return retrylab_give_up(RETRYLAB_HINT_TOO_LONG);
    }
    return retrylab_wait_until(call->now_us + larger(hint_us, backoff_us(call, 0)));
}

const struct retrylab_strategy langchain_js_strategy = {
    .name = "langchain-js",
    .summary = "ChatOpenAI's own 6 retries, with the SDK's off. Retries a 429 only with a hint of "
               "up to 60 s, and waits the longer of that and the backoff. Stops on 400 to 407, "
               "409, 413 and a dead quota.",
    .source = "@langchain/core 1.5.1, utils/async_caller.js, with @langchain/openai 1.5.8",
    .settings = {.base_us = SECOND_US,
                 .cap_us = LONGEST_US,
                 .jitter = RETRYLAB_JITTER_DOUBLE,
                 .max_attempts = 7},
    .retry = retry_as_langchain,
};

static struct retrylab_step retry_as_urllib3(const struct retrylab_call *call,
                                             const struct retrylab_reply *reply) {
    const int64_t longest_hint_us = 6 * HOUR_US;
    bool is_whole = reply->retry_after_us >= 0 && reply->retry_after_us % SECOND_US == 0;
    bool has_hint = reply->retry_after == RETRYLAB_DATE || /* any other raises InvalidHeader */
                    (reply->retry_after == RETRYLAB_SECONDS && is_whole);
    bool may_hint = reply->status == 413 || reply->status == 429 || reply->status == 503;
    if (failure_of(reply) != FAILURE_CONNECTION && !(may_hint && has_hint)) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    if (has_hint && reply->retry_after_us > 0) {
        return retrylab_wait_until(call->now_us + smaller(reply->retry_after_us, longest_hint_us));
    }
    return retrylab_wait_until(call->now_us + (call->attempts > 1 ? backoff_us(call, 0) : 0));
}

const struct retrylab_strategy urllib3_strategy = {
    .name = "urllib3",
    .summary =
        "Retry(allowed_methods=None), since by default a POST is not retried. Retries broken "
        "connections, and 413, 429 and 503 only with Retry-After. base is backoff_factor.",
    .source = "urllib3 2.8.0, util/retry.py",
    .settings = {.cap_us = 2 * MINUTE_US, .max_attempts = 11},
    .retry = retry_as_urllib3,
};

/* Google's google-genai for Python. It retries only when given `retry_options`, and then reads no
 * hint: it waits min(60, 2^n + U(0, 1)). */

static struct retrylab_step retry_as_google(const struct retrylab_call *call,
                                            const struct retrylab_reply *reply) {
    if (!(failure_of(reply) & (FAILURE_408 | FAILURE_429 | FAILURE_SERVER)) &&
        (reply->ending != RETRYLAB_TIMED_OUT || reply->status)) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    int64_t wait_us = backoff_us(call, 0) + uniform_us(call, 0, SECOND_US);
    return retrylab_wait_until(call->now_us + smaller(wait_us, call->settings->cap_us));
}

#define GOOGLE_GENAI(attempts)                                                                     \
    .source = "google-genai 2.19.0 (Python), _api_client.py",                                      \
    .settings = {.base_us = SECOND_US, .cap_us = MINUTE_US, .max_attempts = (attempts)},           \
    .retry = retry_as_google

const struct retrylab_strategy google_genai_strategy = {
    .name = "google-genai",
    .summary = "Google's SDK as it comes: one attempt, and no retry.",
    GOOGLE_GENAI(1),
};

const struct retrylab_strategy google_genai_retry_strategy = {
    .name = "google-genai-retry",
    .summary = "google-genai with retry_options: 5 attempts on 408, 429, 500, 502, 503, 504 and "
               "timeouts, and no hints.",
    GOOGLE_GENAI(5),
};
