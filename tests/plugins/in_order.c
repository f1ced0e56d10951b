/* Admits a call every 0.4 s, and refuses any that is shown to it out of turn. */
#include "../../include/retrylab.h"

struct process {
    int64_t next_us;
    int64_t last_queued_us;
};

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct process *process = call->process;
    if (call->queued_us < process->last_queued_us) {
        return retrylab_give_up(RETRYLAB_REFUSED_LOCALLY);
    }
    if (call->now_us < process->next_us) {
        return retrylab_wait_until(process->next_us);
    }
    process->last_queued_us = call->queued_us;
    process->next_us = call->now_us + 2 * RETRYLAB_SECOND_US / 5;
    return retrylab_send();
}

static const struct retrylab_strategy in_order = {.name = "in-order",
                                                  .settings = {.max_attempts = 1},
                                                  .process_size = sizeof(struct process),
                                                  .admit = admit};

RETRYLAB_PLUGIN(&in_order);
