/* The official SDKs. They judge by status alone, so a dead quota is retried like any 429, and they
 * never retry once a stream's 200 has arrived. A hint replaces the backoff, with no jitter. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

#define SDK_SETTINGS                                                                               \
    .base_us = SECOND_US / 2, .cap_us = 8 * SECOND_US, .jitter = RETRYLAB_JITTER_QUARTER,          \
    .max_attempts = 3

#define SDK_RULES                                                                                  \
    .retries = FAILURE_429 | FAILURE_5XX | FAILURE_408_409 | FAILURE_CONNECTION,                   \
    .obeys_should_retry = true, .hint_forms = READS_AS_SDKS

static const struct retry_rules python_rules = {SDK_RULES, .least_hint_us = 1,
                                                .most_hint_us = MINUTE_US};

const struct retrylab_strategy sdk_default_strategy = {
    .name = "sdk-default",
    .summary = "An official SDK as it comes. Retries 408, 409, 429, 5xx and broken connections, "
               "and obeys a hint of up to 60 s.",
    .source = "openai 2.29.0 (Python), _base_client.py",
    .settings = {SDK_SETTINGS},
    RETRY_LOOP(&python_rules),
};
