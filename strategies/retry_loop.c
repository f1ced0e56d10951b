#include "strategies/retry_loop.h"

#include "common/hot_path.h"
#include "strategies/backoff.h"

const struct retry_rules advised_rules = {
    .retries = FAILURE_TEMPORARY,
    .hint_forms = READS_ALL,
    .most_hint_us = NEVER_US,
    .hint_jitter_us = SECOND_US,
};

static bool is_retried(const struct retry_rules *rules, const struct retrylab_reply *reply) {
    if (rules->obeys_should_retry && reply->should_retry != RETRYLAB_UNSAID &&
        reply->status >= 300) {
        return reply->should_retry == RETRYLAB_DO_RETRY;
    }
    return failure_of(reply) & rules->retries;
}

HOT struct retrylab_step retry_by_rules(const struct retrylab_call *call,
                                        const struct retrylab_reply *reply) {
    const struct retry_rules *rules = call->rules;
    struct retry_job *job = call->job;
    if (!is_retried(rules, reply)) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    int64_t hint_us;
    bool hinted = hint_find(reply, rules->hint_forms, &hint_us) && hint_us >= rules->least_hint_us;
    if (hinted && hint_us > rules->most_hint_us) {
        if (rules->quits_above_most_hint) {
            return retrylab_give_up(RETRYLAB_HINT_TOO_LONG);
        }
        hinted = rules->obeys_hint_below_backoff &&
                 hint_us < backoff_ceiling_us(call->settings, call->attempts - 1);
    }
    if (hinted) {
        return retrylab_wait_until(call->now_us +
                                   uniform_us(call, hint_us, hint_us + rules->hint_jitter_us));
    }
    job->last_wait_us = backoff_us(call, job->last_wait_us);
    return retrylab_wait_until(call->now_us + job->last_wait_us);
}
