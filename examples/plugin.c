/* A strategy of your own: after a 429, the whole process holds back until the hint has passed.
 *
 *   cc -shared -fPIC -Iinclude -o polite.so examples/plugin.c
 *   build/retrylab run batch --plugin polite.so -s polite -s sdk-default
 */
#include "retrylab.h"

struct process {
    int64_t paused_until_us;
};

static struct retrylab_step admit(const struct retrylab_call *call) {
    const struct process *process = call->process;
    return call->now_us < process->paused_until_us ? retrylab_wait_until(process->paused_until_us)
                                                   : retrylab_send();
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct process *process = call->process;
    int64_t until_us = call->now_us + reply->retry_after_us;
    if (reply->status == 429 && until_us > process->paused_until_us) {
        process->paused_until_us = until_us;
    }
}

static struct retrylab_step retry(const struct retrylab_call *call,
                                  const struct retrylab_reply *reply) {
    bool is_passing = reply->status == 0 || reply->status == 429 || reply->status >= 500;
    if (!is_passing || reply->code == RETRYLAB_QUOTA || reply->code == RETRYLAB_TOO_LARGE) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    /* Reading `settings` lets a scenario tune them, and `random` keeps a seed's result the same. */
    int64_t ceiling_us = call->settings->base_us;
    for (int64_t i = 1; i < call->attempts && ceiling_us < call->settings->cap_us; i++) {
        ceiling_us *= 2;
    }
    if (ceiling_us > call->settings->cap_us) {
        ceiling_us = call->settings->cap_us;
    }
    double wait_us = retrylab_uniform(call->random) * (double)ceiling_us;
    return retrylab_wait_until(call->now_us + (int64_t)wait_us);
}

static const struct retrylab_strategy polite = {
    .name = "polite",
    .summary = "Full jitter, and a 429's Retry-After pauses the whole process.",
    .settings = {.base_us = RETRYLAB_SECOND_US,
                 .cap_us = 30 * RETRYLAB_SECOND_US,
                 .jitter = RETRYLAB_JITTER_FULL,
                 .max_attempts = 8},
    .process_size = sizeof(struct process),
    .admit = admit,
    .observe = observe,
    .retry = retry,
};

RETRYLAB_PLUGIN(&polite);
