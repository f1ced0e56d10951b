/* The yardstick. The host holds each of its calls until the provider would admit it, which no real
 * client can know; all that is left here is to try again at once after a chance fault. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

static const struct retry_rules rules = {.retries = FAILURE_PASSING | FAILURE_STREAM};

const struct retrylab_strategy oracle_strategy = {
    .name = "oracle",
    .summary =
        "Not deployable, and never recommended: it knows the server's limits and outages, and "
        "sends each job at the first instant that it would be admitted.",
    .settings = {.max_attempts = 100, .shared = true},
    RETRY_LOOP(&rules),
};
