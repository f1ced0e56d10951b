/* full-jitter behind a limit on requests in flight that moves as TCP's window does: additive
 * increase, multiplicative decrease (Chiu and Jain, 1989; RFC 5681).
 *
 * The limit starts at 4. A success adds 1 / limit, which is one a round. A 429 or an overload
 * halves it, but only if that request was sent after the last cut, so a round is cut once. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

#include <math.h>

struct aimd {
    double limit; /* 0 until first asked */
    int64_t cut_us;
};

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct aimd *aimd = call->process;
    if (aimd->limit == 0) {
        *aimd = (struct aimd){.limit = 4, .cut_us = -1};
    }
    return (double)call->in_flight + 1 <= aimd->limit ? retrylab_send() : retrylab_park();
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct aimd *aimd = call->process;
    if (retrylab_succeeded(reply)) {
        /* A limit that is not in use has not been shown to be safe. */
        aimd->limit += 2 * (double)(call->in_flight + 1) >= aimd->limit ? 1 / aimd->limit : 0;
    } else if ((failure_of(reply) & FAILURE_TEMPORARY) && call->sent_us > aimd->cut_us) {
        aimd->limit = fmax(1, aimd->limit / 2);
        aimd->cut_us = call->now_us;
    }
}

const struct retrylab_strategy aimd_strategy = {
    .name = "aimd",
    .summary = "full-jitter behind a concurrency limit that grows by one a round and halves on a "
               "failure.",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&advised_rules),
    .process_size = sizeof(struct aimd),
    .admit = admit,
    .observe = observe,
};
