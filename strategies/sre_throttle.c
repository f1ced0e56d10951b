/* Google's adaptive throttling. Over the last two minutes, a request is refused locally with chance
 * max(0, (requests - 2 x accepts) / (requests + 1)), where `requests` includes the local refusals.
 * A request is counted when its fate is known, or every one in flight would look refused. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

#define SPAN_US (2 * MINUTE_US)
enum { REQUESTS_AN_ACCEPT = 2 };

struct throttle {
    struct history requests;
    struct history accepts;
};

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct throttle *throttle = call->process;
    history_forget_until(&throttle->requests, call->now_us - SPAN_US);
    history_forget_until(&throttle->accepts, call->now_us - SPAN_US);
    int64_t requests = history_sum(&throttle->requests);
    int64_t excess = requests - REQUESTS_AN_ACCEPT * history_sum(&throttle->accepts);
    if (excess > 0 && retrylab_uniform(call->random) * (double)(requests + 1) < (double)excess) {
        history_add(&throttle->requests, call->now_us, 1);
        return retrylab_give_up(RETRYLAB_REFUSED_LOCALLY);
    }
    return retrylab_send();
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct throttle *throttle = call->process;
    history_add(&throttle->requests, call->now_us, 1);
    history_add(&throttle->accepts, call->now_us, !(failure_of(reply) & FAILURE_TEMPORARY));
}

static void close_throttle(void *process) {
    struct throttle *throttle = process;
    history_free(&throttle->requests);
    history_free(&throttle->accepts);
}

const struct retrylab_strategy sre_throttle_strategy = {
    .name = "sre-throttle",
    .summary = "Drops jobs locally once requests are over twice the accepted; 3 attempts.",
    .source = "Site Reliability Engineering (Google, 2016), \"Handling Overload\", with K = 2",
    .settings = {.base_us = SECOND_US,
                 .cap_us = 30 * SECOND_US,
                 .jitter = RETRYLAB_JITTER_FULL,
                 .max_attempts = 3},
    RETRY_LOOP(&advised_rules),
    .process_size = sizeof(struct throttle),
    .admit = admit,
    .observe = observe,
    .close = close_throttle,
};
