/* The yardstick for other strategies. It asks the provider when a call would be admitted, which no
 * real client can do, and holds the call until then. After a random fault it tries again at once.
 */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

static const struct retry_rules rules = {.retries = FAILURE_TEMPORARY | FAILURE_STREAM};

static struct retrylab_step admit(const struct retrylab_call *call) {
    const struct host_call *host = (const struct host_call *)call;
    int64_t ready_us = host->admits_at_us(host);
    if (ready_us >= NEVER_US) {
        return retrylab_give_up(RETRYLAB_REFUSED_LOCALLY);
    }
    return ready_us > call->now_us ? retrylab_wait_until(ready_us) : retrylab_send();
}

const struct retrylab_strategy oracle_strategy = {
    .name = "oracle",
    .summary =
        "Not deployable, and never recommended: it knows the server's limits and outages, and "
        "sends each job at the first instant that it would be admitted.",
    .settings = {.max_attempts = 100, .shared = true},
    .admit = admit,
    RETRY_LOOP(&rules),
};
