/* Retry libraries and frameworks. Each wraps only the call that opens a stream, so none retries a
 * stream that breaks. */
#include "strategies/backoff.h"
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

static const struct retry_rules any_exception = {.retries = FAILURE_ANY & ~FAILURE_STREAM};

#define TENACITY                                                                                   \
    .source = "tenacity 9.2.1, wait_random_exponential(min=1, max=60) and stop_after_attempt(6), " \
              "as in OpenAI's rate-limits guide",                                                  \
    .settings = {.base_us = SECOND_US,                                                             \
                 .cap_us = MINUTE_US,                                                              \
                 .jitter = RETRYLAB_JITTER_ABOVE_BASE,                                             \
                 .max_attempts = 6},                                                               \
    RETRY_LOOP(&any_exception)

const struct retrylab_strategy tenacity_strategy = {
    .name = "tenacity",
    .summary = "Retries any exception and reads no hint, around an SDK whose retries are off.",
    TENACITY,
};

const struct retrylab_strategy tenacity_stacked_strategy = {
    .name = "tenacity-stacked",
    .summary = "tenacity around an SDK as it comes: up to 18 requests a job.",
    .wraps = "sdk-default",
    TENACITY,
};

const struct retrylab_strategy p_retry_strategy = {
    .name = "p-retry",
    .summary = "Retries any error 10 times, after 1, 2, 4, ... s with no cap, and reads no hint. "
               "Its randomize is the jitter \"double\".",
    .source = "p-retry 7.1.1, index.js",
    .settings = {.base_us = SECOND_US, .cap_us = LONGEST_US, .max_attempts = 11},
    RETRY_LOOP(&any_exception),
};

static const struct retry_rules langchain_rules = {
    .retries = FAILURE_ANY & ~(FAILURE_STREAM | FAILURE_400_TO_407 | FAILURE_409 | FAILURE_QUOTA)};

const struct retrylab_strategy langchain_js_strategy = {
    .name = "langchain-js",
    .summary =
        "ChatOpenAI's own 6 retries, with the SDK's off. Stops on 400 to 407, 409 and a dead "
        "quota, and reads no hint.",
    .source = "langchainjs at 031e4f81, async_caller.ts; later releases also read short hints",
    .settings = {.base_us = SECOND_US,
                 .cap_us = LONGEST_US,
                 .jitter = RETRYLAB_JITTER_DOUBLE,
                 .max_attempts = 7},
    RETRY_LOOP(&langchain_rules),
};

static const struct retry_rules vercel_rules = {
    .retries = FAILURE_AS_SDKS,
    .hint_forms = READS_AS_SDKS | READS_LEADING_NUMBER,
    .most_hint_us = MINUTE_US - 1,
    .obeys_hint_below_backoff = true,
};

const struct retrylab_strategy vercel_ai_strategy = {
    .name = "vercel-ai",
    .summary = "Retries as the SDKs do, after 2 and 4 s with no jitter; obeys a hint under 60 s.",
    .source = "vercel/ai at 0530ac34, retry-with-exponential-backoff.ts",
    .settings = {.base_us = 2 * SECOND_US, .cap_us = LONGEST_US, .max_attempts = 3},
    RETRY_LOOP(&vercel_rules),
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
