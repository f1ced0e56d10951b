#include "strategies/retry_loop.h"

#include "common/hot_path.h"

unsigned failure_of(const struct retrylab_reply *reply) {
    if (retrylab_succeeded(reply)) {
        return 0;
    }
    switch (reply->status) {
    case 0:
        return reply->ending == RETRYLAB_NOT_SENT ? FAILURE_NOT_SENT : FAILURE_CONNECTION;
    case 200:
        return reply->output_tokens ? FAILURE_STREAM_BEGUN : FAILURE_STREAM_EMPTY;
    case 408:
        return FAILURE_408;
    case 409:
        return FAILURE_409;
    case 429:
        return reply->code == RETRYLAB_QUOTA       ? FAILURE_QUOTA
               : reply->code == RETRYLAB_TOO_LARGE ? FAILURE_TOO_LARGE
                                                   : FAILURE_LIMIT;
    case 500:
    case 502:
    case 503:
    case 504:
        return FAILURE_SERVER;
    case 529:
        return FAILURE_529;
    default:
        if (reply->status >= 400 && reply->status <= 407) {
            return FAILURE_400_TO_407;
        }
        return reply->status > 500 ? FAILURE_OTHER_5XX : FAILURE_OTHER_STATUS;
    }
}

bool hint_find(const struct retrylab_reply *reply, unsigned forms, int64_t *hint_us) {
    bool skips_ms = (forms & SKIPS_ZERO_MS) && !reply->retry_after_ms_us && reply->retry_after;
    if (reply->has_retry_after_ms && (forms & READS_MS) && !skips_ms) {
        *hint_us = reply->retry_after_ms_us;
        return true;
    }
    if (reply->retry_after == RETRYLAB_DATE) {
        *hint_us = reply->retry_after_us + (forms & READS_DATE_BY_SERVER ? reply->date_lag_us : 0);
        return forms & (READS_DATE_BY_OWN_CLOCK | READS_DATE_BY_SERVER);
    }
    *hint_us = reply->retry_after_us;
    if (reply->retry_after == RETRYLAB_UNREADABLE) {
        return forms & (*hint_us ? READS_LEADING_NUMBER : READS_NONSENSE_AS_ZERO);
    }
    return reply->retry_after == RETRYLAB_SECONDS && (forms & READS_SECONDS);
}

/* v, the wait before jitter. */
static int64_t backoff_ceiling_us(const struct retrylab_settings *settings, int64_t retry_number) {
    int64_t doublings = smaller(retry_number, 62);
    if (settings->base_us > settings->cap_us >> doublings) {
        return settings->cap_us;
    }
    return settings->base_us << doublings;
}

int64_t uniform_us(const struct retrylab_call *call, int64_t least_us, int64_t most_us) {
    return least_us + (int64_t)(retrylab_uniform(call->random) * (double)(most_us - least_us));
}

int64_t backoff_us(const struct retrylab_call *call, int64_t last_us) {
    const struct retrylab_settings *settings = call->settings;
    int64_t ceiling_us = backoff_ceiling_us(settings, call->attempts - 1);
    switch (settings->jitter) {
    case RETRYLAB_JITTER_FULL:
        return uniform_us(call, 0, ceiling_us);
    case RETRYLAB_JITTER_EQUAL:
        return uniform_us(call, ceiling_us / 2, ceiling_us);
    case RETRYLAB_JITTER_DECORRELATED:
        return smaller(settings->cap_us,
                       uniform_us(call, settings->base_us, 3 * larger(last_us, settings->base_us)));
    case RETRYLAB_JITTER_QUARTER:
        return uniform_us(call, ceiling_us - ceiling_us / 4, ceiling_us);
    case RETRYLAB_JITTER_DOUBLE:
        return uniform_us(call, ceiling_us, 2 * ceiling_us);
    case RETRYLAB_JITTER_ABOVE_BASE:
        return uniform_us(call, smaller(settings->base_us, ceiling_us), ceiling_us);
    case RETRYLAB_JITTER_FIFTH:
        return uniform_us(call, ceiling_us - ceiling_us / 5, ceiling_us + ceiling_us / 5);
    default:
        return ceiling_us;
    }
}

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
