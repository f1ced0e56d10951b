/* The loops that people write by hand. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

static const struct retry_rules blind_rules = {.retries = FAILURE_ANY};

const struct retrylab_strategy no_retry_strategy = {
    .name = "no-retry",
    .summary = "One attempt.",
    .settings = {.cap_us = 30 * SECOND_US, .max_attempts = 1},
    RETRY_LOOP(&blind_rules),
};

const struct retrylab_strategy naive_strategy = {
    .name = "naive",
    .summary = "Retries any failure at once, and reads no header.",
    .settings = {.cap_us = 30 * SECOND_US, .max_attempts = 10},
    RETRY_LOOP(&blind_rules),
};

const struct retrylab_strategy exponential_strategy = {
    .name = "exponential",
    .summary = "Retries any failure after 1, 2, 4 and 8 s, with no jitter, and reads no header.",
    .settings = {.base_us = SECOND_US, .cap_us = 30 * SECOND_US, .max_attempts = 5},
    RETRY_LOOP(&blind_rules),
};

static const struct retry_rules textbook_rules = {
    .retries = FAILURE_429 | FAILURE_SERVER,
    .hint_forms = READS_SECONDS,
    .most_hint_us = NEVER_US,
    .hint_jitter_us = SECOND_US,
};

const struct retrylab_strategy textbook_strategy = {
    .name = "textbook",
    .summary = "The loop that guides print. Retries 429 (quota too), 500, 502, 503 and 504, but "
               "not 529 or a broken connection. Obeys only a numeric Retry-After, plus up to 1 s.",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&textbook_rules),
};

const struct retrylab_strategy sdk_stacked_strategy = {
    .name = "sdk-stacked",
    .summary = "textbook around an SDK whose own retries were left on: up to 15 requests a job.",
    .wraps = "sdk-default",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&textbook_rules),
};

const struct retrylab_strategy full_jitter_strategy = {
    .name = "full-jitter",
    .summary = "The advice in full: textbook's timing, every form of hint, 529 and broken "
               "connections too. Never retries quota, 400, 401, a request larger than the limit, "
               "or a stream that has delivered output.",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&advised_rules),
};
