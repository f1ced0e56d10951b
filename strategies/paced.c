/* full-jitter behind a client-side limiter that is told the limits: a leaky bucket. After a request
 * the next waits 60 s x cost / limit, for requests and for tokens. Sizes vary, so spacing alone can
 * overfill a window; it also never sends more than a limit in any 60 s. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"
#include "strategies/trailing.h"

struct pacer {
    int64_t next_us;
    struct history sent[2]; /* requests, tokens */
};

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct pacer *pacer = call->process;
    const int64_t limits[] = {call->settings->rpm, call->settings->tpm};
    const int64_t costs[] = {1, call->tokens};
    int64_t ready_us = pacer->next_us;
    for (size_t i = 0; i < 2; i++) {
        if (limits[i]) {
            ready_us = larger(
                ready_us, trailing_fits_at_us(&pacer->sent[i], call->now_us, limits[i], costs[i]));
        }
    }
    if (ready_us > call->now_us) {
        return retrylab_wait_until(ready_us);
    }
    int64_t slot_us = larger(larger(pacer->next_us, call->queued_us), call->now_us - CATCH_UP_US);
    for (size_t i = 0; i < 2; i++) {
        if (limits[i]) {
            history_add(&pacer->sent[i], call->now_us, costs[i]);
            int64_t spacing_us = divide_up(smaller(costs[i], limits[i]) * MINUTE_US, limits[i]);
            pacer->next_us = larger(pacer->next_us, slot_us + spacing_us);
        }
    }
    return retrylab_send();
}

static void close_pacer(void *process) {
    struct pacer *pacer = process;
    history_free(&pacer->sent[0]);
    history_free(&pacer->sent[1]);
}

const struct retrylab_strategy paced_strategy = {
    .name = "paced",
    .summary = "full-jitter behind a client-side limiter that spaces requests evenly. rpm and tpm "
               "default to the server's, divided among the processes unless it is shared.",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&advised_rules),
    .process_size = sizeof(struct pacer),
    .admit = admit,
    .close = close_pacer,
};
