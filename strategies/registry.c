/* The built-in strategies, in the order in which they are listed. One that is only the ordinary
 * loop, with its own rules and settings, is written out here. */
#include "strategies/registry.h"

#include "common/memory.h"
#include "strategies/retry_loop.h"

#include <string.h>

#define LOOP(its_name, its_rules, its_summary, ...)                                                \
    &(const struct retrylab_strategy) {                                                            \
        .name = (its_name), .summary = (its_summary), RETRY_LOOP(its_rules), __VA_ARGS__           \
    }

static const struct retry_rules blind_rules = {.retries = FAILURE_ANY};
static const struct retry_rules unhinted_rules = {.retries = FAILURE_TEMPORARY};
static const struct retry_rules boto3_rules = {.retries = FAILURE_429 | FAILURE_SERVER |
                                                          FAILURE_CONNECTION};

static const struct retry_rules textbook_rules = {
    .retries = FAILURE_429 | FAILURE_SERVER,
    .hint_forms = READS_SECONDS,
    .most_hint_us = NEVER_US,
    .hint_jitter_us = SECOND_US,
};

/* A library wraps only the call that opens a stream. */
static const struct retry_rules any_exception = {.retries = FAILURE_ANY & ~FAILURE_STREAM};

/* Vercel's reads up to the first output within that call, so it alone retries a stream that breaks
 * before then. */
static const struct retry_rules vercel_rules = {
    .retries = FAILURE_AS_SDKS | FAILURE_STREAM_EMPTY,
    .hint_forms = READS_AS_SDKS | READS_LEADING_NUMBER,
    .most_hint_us = MINUTE_US - 1,
    .obeys_hint_below_backoff = true,
};

#define TENACITY                                                                                   \
    .source = "tenacity 9.2.1, wait_random_exponential(min=1, max=60) and stop_after_attempt(6), " \
              "as in OpenAI's rate-limits guide",                                                  \
    .settings = {.base_us = SECOND_US,                                                             \
                 .cap_us = MINUTE_US,                                                              \
                 .jitter = RETRYLAB_JITTER_ABOVE_BASE,                                             \
                 .max_attempts = 6}

#define JITTER_SOURCE "aws-samples/aws-arch-backoff-simulator at 095a0760, for the formula"

/* The official SDKs. They judge by status alone, so a dead quota is retried like any 429, and they
 * never retry once a stream's 200 has arrived. A hint replaces the backoff, with no jitter. They
 * differ only in which hints they believe. */
#define SDK(name, retries_allowed, its_source, summary, ...)                                       \
    LOOP(name,                                                                                     \
         (&(const struct retry_rules){                                                             \
             .retries = FAILURE_AS_SDKS, .obeys_should_retry = true, __VA_ARGS__}),                \
         summary, .source = (its_source),                                                          \
         .settings = {.base_us = SECOND_US / 2,                                                    \
                      .cap_us = 8 * SECOND_US,                                                     \
                      .jitter = RETRYLAB_JITTER_QUARTER,                                           \
                      .max_attempts = 1 + (retries_allowed)})

#define UP_TO(seconds) .least_hint_us = 1, .most_hint_us = (seconds)*SECOND_US
#define NODE_FORMS (READS_AS_SDKS | READS_LEADING_NUMBER)
#define OPENAI_PYTHON "openai 2.29.0 (Python), _base_client.py"

static const struct {
    const struct retrylab_strategy *strategy;
    struct traits traits;
} built_in[] = {
    {LOOP("no-retry", &blind_rules, "One attempt.",
          .settings = {.cap_us = 30 * SECOND_US, .max_attempts = 1})},
    {LOOP("naive", &blind_rules, "Retries any failure at once, and reads no header.",
          .settings = {.cap_us = 30 * SECOND_US, .max_attempts = 10})},
    {LOOP("exponential", &blind_rules,
          "Retries any failure after 1, 2, 4 and 8 s, with no jitter, and reads no header.",
          .settings = {.base_us = SECOND_US, .cap_us = 30 * SECOND_US, .max_attempts = 5})},
    {SDK(
        "sdk-default", 2, OPENAI_PYTHON,
        "An official SDK as it comes. Retries 408, 409, 429, 5xx and broken connections, and obeys "
        "a hint of up to 60 s.",
        .hint_forms = READS_AS_SDKS, UP_TO(60))},
    {SDK("sdk-patient", 10, OPENAI_PYTHON, "sdk-default with max_retries=10: the cheapest fix.",
         .hint_forms = READS_AS_SDKS, UP_TO(60))},
    {LOOP("textbook", &textbook_rules,
          "The loop that guides print. Retries 429 (quota too), 500, 502, 503 and 504, but "
          "not 529 or a broken connection. Obeys only a numeric Retry-After, plus up to 1 s.",
          .settings = {ADVISED_SETTINGS})},
    {LOOP("sdk-stacked", &textbook_rules,
          "textbook around an SDK whose own retries were left on: up to 15 requests a job.",
          .wraps = "sdk-default", .settings = {ADVISED_SETTINGS})},
    {LOOP("full-jitter", &advised_rules,
          "The advice in full: textbook's timing, every form of hint, 529 and broken "
          "connections too. Never retries quota, 400, 401, a request larger than the limit, "
          "or a stream that has delivered output.",
          .settings = {ADVISED_SETTINGS})},
    {&full_jitter_shared_strategy},
    {&adaptive_strategy, .traits.takes_limits = true},
    {SDK("openai-python", 2, OPENAI_PYTHON, "The same as sdk-default: a hint over 60 s is ignored.",
         .hint_forms = READS_AS_SDKS, UP_TO(60))},
    {SDK("openai-python-3", 2, "openai 3.3.1 (Python), _base_client.py; so since 2.52.0",
         "Obeys a hint of up to 120 s, and gives up at once on a longer one.",
         .hint_forms = READS_AS_SDKS, UP_TO(120), .quits_above_most_hint = true)},
    {SDK("openai-node", 2, "openai 6.49.0 (Node), client.mjs",
         "Obeys any hint, however long; retries at once on one that is past or unreadable.",
         .hint_forms = NODE_FORMS | SKIPS_ZERO_MS | READS_NONSENSE_AS_ZERO,
         .least_hint_us = -NEVER_US, .most_hint_us = NEVER_US)},
    {SDK("openai-node-7", 2, "openai 7.5.0 (Node), src/client.ts", "Obeys a hint from 0 to 60 s.",
         .hint_forms = NODE_FORMS, .most_hint_us = MINUTE_US)},
    {SDK("anthropic-python", 2, "anthropic 1.4.0 (Python), _base_client.py",
         "The same as sdk-default: a hint over 60 s is ignored.", .hint_forms = READS_AS_SDKS,
         UP_TO(60))},
    {SDK("anthropic-node", 2, "@anthropic-ai/sdk 1.25.0 (Node), client.mjs",
         "Obeys any hint above 0, up to 24.8 days.", .hint_forms = NODE_FORMS | SKIPS_ZERO_MS,
         .least_hint_us = 1, .most_hint_us = INT32_MAX * MILLISECOND_US)},
    {LOOP("tenacity", &any_exception,
          "Retries any exception and reads no hint, around an SDK whose retries are off.",
          TENACITY)},
    {LOOP("tenacity-stacked", &any_exception,
          "tenacity around an SDK as it comes: up to 18 requests a job.", .wraps = "sdk-default",
          TENACITY)},
    {&langchain_js_strategy},
    {LOOP("vercel-ai", &vercel_rules,
          "Retries what the SDKs do, and a stream that fails before any output, after 2 and 4 "
          "s with no jitter; obeys a hint under 60 s.",
          .source = "ai 6.0.347, retry-with-exponential-backoff.ts, with @ai-sdk/openai 3.0.141",
          .settings = {.base_us = 2 * SECOND_US, .cap_us = LONGEST_US, .max_attempts = 3})},
    {LOOP("p-retry", &any_exception,
          "Retries any error 10 times, after 1, 2, 4, ... s with no cap, and reads no hint. "
          "Its randomize is the jitter \"double\".",
          .source = "p-retry 7.1.1, index.js",
          .settings = {.base_us = SECOND_US, .cap_us = LONGEST_US, .max_attempts = 11})},
    {&urllib3_strategy},
    {&litellm_router_strategy, .traits = {.host.route = ROUTE_WEIGHTED, .router = &litellm_rules}},
    {&nginx_upstream_strategy, .traits = {.host.route = ROUTE_ROUND_ROBIN, .router = &nginx_rules}},
    {&azure_spillover_strategy,
     .traits = {.host.route = ROUTE_FAILOVER, .router = &spillover_rules}},
    {LOOP("fixed-delay", &unhinted_rules,
          "Retries what full-jitter does, always after 1 s, and reads no header.",
          .settings = {.base_us = SECOND_US, .cap_us = SECOND_US, .max_attempts = 5})},
    {LOOP("semaphore", &advised_rules,
          "full-jitter, with at most 4 requests in flight in a process.",
          .settings = {ADVISED_SETTINGS, .concurrency = 4})},
    {LOOP("equal-jitter", &advised_rules,
          "full-jitter, but a backoff is at least half its ceiling.", .source = JITTER_SOURCE,
          .settings = {ADVISED_LIMITS, .jitter = RETRYLAB_JITTER_EQUAL})},
    {LOOP("decorrelated-jitter", &advised_rules,
          "full-jitter, but a backoff is between the base and three times the last.",
          .source = JITTER_SOURCE,
          .settings = {ADVISED_LIMITS, .jitter = RETRYLAB_JITTER_DECORRELATED})},
    {&aws_standard_strategy},
    {&aws_adaptive_strategy},
    {LOOP("aws-legacy", &boto3_rules,
          "boto3 as it comes: full jitter, 5 attempts, any 429, no hints, a 60 s timeout.",
          .source = "botocore 1.43.107, data/_retry.json",
          .settings = {.base_us = SECOND_US,
                       .cap_us = LONGEST_US,
                       .jitter = RETRYLAB_JITTER_FULL,
                       .max_attempts = 5,
                       .timeout_us = MINUTE_US})},
    {&aws_js_strategy},
    {&google_genai_strategy},
    {&google_genai_retry_strategy},
    {&grpc_throttle_strategy},
    {LOOP("retry-budget", &advised_rules,
          "full-jitter, but in any 10 s retries are at most 100 plus 20% of the calls.",
          .source = "twitter/finagle at 0e26b576, RetryBudget.scala, with its defaults",
          .settings = {ADVISED_SETTINGS}),
     .traits.host = {.budget_ratio = 0.2, .budget_bucket = 100}},
    {&sre_throttle_strategy},
    {LOOP("circuit-breaker", &advised_rules,
          "full-jitter until 5 failures in a row; then jobs fail unsent, but for one every 30 s.",
          .settings = {ADVISED_SETTINGS}),
     .traits.host = {.breaker_threshold = USUAL_BREAKER_THRESHOLD,
                     .breaker_open_us = USUAL_BREAKER_OPEN_US}},
    {&aimd_strategy},
    {&paced_strategy, .traits = {.takes_limits = true, .is_told_limits = true}},
    {&oracle_strategy, .traits.sees_provider = true},
};

enum { MOST_ADDED = 100 };

static const struct retrylab_strategy *added[MOST_ADDED];
static size_t added_count;

/* Past the last for a plug-in. */
static size_t place_of(const struct retrylab_strategy *strategy) {
    size_t place = 0;
    while (place < COUNT_OF(built_in) && built_in[place].strategy != strategy) {
        place++;
    }
    return place;
}

bool registry_is_built_in(const struct retrylab_strategy *strategy) {
    return place_of(strategy) < COUNT_OF(built_in);
}

struct traits registry_traits(const struct retrylab_strategy *strategy) {
    return registry_is_built_in(strategy) ? built_in[place_of(strategy)].traits
                                          : (struct traits){0};
}

const struct retrylab_strategy *registry_at(size_t index) {
    if (index < COUNT_OF(built_in)) {
        return built_in[index].strategy;
    }
    return index - COUNT_OF(built_in) < added_count ? added[index - COUNT_OF(built_in)] : NULL;
}

bool registry_add(const struct retrylab_strategy *strategy) {
    if (added_count == MOST_ADDED) {
        return false;
    }
    added[added_count++] = strategy;
    return true;
}

const struct retrylab_strategy *registry_find(const char *name) {
    const struct retrylab_strategy *strategy;
    for (size_t i = 0; (strategy = registry_at(i)); i++) {
        if (strcmp(strategy->name, name) == 0) {
            return strategy;
        }
    }
    return NULL;
}
