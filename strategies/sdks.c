/* The official SDKs. They judge by status alone, so a dead quota is retried like any 429, and they
 * never retry once a stream's 200 has arrived. A hint replaces the backoff, with no jitter. They
 * differ only in which hints they believe. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

#define SDK(sdk_name, retries_allowed, sdk_source, sdk_summary, ...)                               \
    {                                                                                              \
        .name = (sdk_name), .source = (sdk_source), .summary = (sdk_summary),                      \
        .settings = {.base_us = SECOND_US / 2,                                                     \
                     .cap_us = 8 * SECOND_US,                                                      \
                     .jitter = RETRYLAB_JITTER_QUARTER,                                            \
                     .max_attempts = 1 + (retries_allowed)},                                       \
        RETRY_LOOP((&(const struct retry_rules){                                                   \
            .retries = FAILURE_AS_SDKS, .obeys_should_retry = true, __VA_ARGS__}))                 \
    }

#define UP_TO(seconds) .least_hint_us = 1, .most_hint_us = (seconds)*SECOND_US
#define NODE_FORMS (READS_AS_SDKS | READS_LEADING_NUMBER)

const struct retrylab_strategy sdk_default_strategy =
    SDK("sdk-default", 2, "openai 2.29.0 (Python), _base_client.py",
        "An official SDK as it comes. Retries 408, 409, 429, 5xx and broken connections, and obeys "
        "a hint of up to 60 s.",
        .hint_forms = READS_AS_SDKS, UP_TO(60));

const struct retrylab_strategy sdk_patient_strategy = SDK(
    "sdk-patient", 10, "openai 2.29.0 (Python), _base_client.py",
    "sdk-default with max_retries=10: the cheapest fix.", .hint_forms = READS_AS_SDKS, UP_TO(60));

const struct retrylab_strategy openai_python_strategy =
    SDK("openai-python", 2, "openai 2.29.0 (Python), _base_client.py",
        "The same as sdk-default: a hint over 60 s is ignored.", .hint_forms = READS_AS_SDKS,
        UP_TO(60));

const struct retrylab_strategy openai_python_3_strategy =
    SDK("openai-python-3", 2, "openai 3.3.1 (Python), _base_client.py; so since 2.52.0",
        "Obeys a hint of up to 120 s, and gives up at once on a longer one.",
        .hint_forms = READS_AS_SDKS, UP_TO(120), .quits_above_most_hint = true);

const struct retrylab_strategy anthropic_python_strategy =
    SDK("anthropic-python", 2, "anthropic 1.4.0 (Python), _base_client.py",
        "The same as sdk-default: a hint over 60 s is ignored.", .hint_forms = READS_AS_SDKS,
        UP_TO(60));

const struct retrylab_strategy openai_node_strategy =
    SDK("openai-node", 2, "openai 6.49.0 (Node), client.mjs",
        "Obeys any hint, however long; retries at once on one that is past or unreadable.",
        .hint_forms = NODE_FORMS | SKIPS_ZERO_MS | READS_NONSENSE_AS_ZERO,
        .least_hint_us = -NEVER_US, .most_hint_us = NEVER_US);

const struct retrylab_strategy openai_node_7_strategy =
    SDK("openai-node-7", 2, "openai 7.5.0 (Node), src/client.ts", "Obeys a hint from 0 to 60 s.",
        .hint_forms = NODE_FORMS, .most_hint_us = MINUTE_US);

const struct retrylab_strategy anthropic_node_strategy =
    SDK("anthropic-node", 2, "@anthropic-ai/sdk 1.25.0 (Node), client.mjs",
        "Obeys any hint above 0, up to 24.8 days.", .hint_forms = NODE_FORMS | SKIPS_ZERO_MS,
        .least_hint_us = 1, .most_hint_us = INT32_MAX * MILLISECOND_US);
