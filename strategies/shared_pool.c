/* full-jitter behind one limiter a process, so that one job's 429 teaches all the others.
 *
 * A request holds a permit only while in flight. Permits start at 4 and grow by one with each
 * success. A 429 with a hint pauses the whole pool. When the pause ends, the waiters that the free
 * permits admit each add U(0, 1) s, to avoid one burst; the rest keep their place.
 *
 * The next 429 often comes before most of them have woken, and waking thousands for nothing at each
 * pause takes quadratic time. So they leave the line a group at a time, each group over its share
 * of the second, which gives the server the same flow. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

/* Larger groups wake more jobs for nothing; smaller ones make the flow less random. */
enum { FIRST_PERMITS = 4, MOST_PERMITS_WITHOUT_WORKERS = 64, WAITERS_A_GROUP = 100 };

struct shared_pool {
    int64_t successes;
    int64_t paused_until_us;
    bool resuming; /* a call is waiting out the pause */
    int64_t resumed_us;
    int64_t waiters; /* that the free permits admitted then */
    int64_t spread;  /* those of them that have added their wait */
};

struct pool_job {
    struct retry_job retry;  /* first, for retry_by_rules */
    int64_t spread_after_us; /* the end of the last pause after which it added its wait */
};

static int64_t permits(const struct retrylab_call *call) {
    const struct shared_pool *pool = call->process;
    int64_t most = call->settings->concurrency;
    if (!most) {
        most = call->workers ? call->workers : MOST_PERMITS_WITHOUT_WORKERS;
    }
    return smaller(most, FIRST_PERMITS + pool->successes);
}

static struct retrylab_step spread(const struct retrylab_call *call) {
    struct shared_pool *pool = call->process;
    struct pool_job *job = call->job;
    int64_t first = pool->spread - pool->spread % WAITERS_A_GROUP;
    int64_t end = smaller(first + WAITERS_A_GROUP, pool->waiters);
    int64_t from_us = pool->resumed_us + SECOND_US * first / pool->waiters;
    int64_t to_us = pool->resumed_us + SECOND_US * end / pool->waiters;
    if (call->now_us < from_us) {
        return retrylab_wait_until(from_us);
    }
    pool->spread++;
    job->spread_after_us = pool->paused_until_us;
    return (struct retrylab_step){.action = RETRYLAB_STEP_ASIDE,
                                  .until_us = uniform_us(call, from_us, to_us)};
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct shared_pool *pool = call->process;
    const struct pool_job *job = call->job;
    if (call->now_us < pool->paused_until_us) {
        pool->resuming = true;
        return retrylab_wait_until(pool->paused_until_us);
    }
    /* On the wall clock the line is asked a little after the pause's end, not at it. */
    if (pool->resuming) {
        pool->resuming = false;
        pool->resumed_us = call->now_us;
        pool->waiters = smaller(call->in_line + 1, permits(call) - call->in_flight);
        pool->spread = 0;
    }
    if (call->in_flight >= permits(call)) {
        return retrylab_park();
    }
    if (pool->spread < pool->waiters && call->queued_us < pool->paused_until_us &&
        job->spread_after_us != pool->paused_until_us) {
        return spread(call);
    }
    return retrylab_send();
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct shared_pool *pool = call->process;
    int64_t hint_us;
    pool->successes += retrylab_succeeded(reply);
    if (reply->status == 429 && hint_find(reply, READS_ALL, &hint_us) && hint_us > 0) {
        pool->paused_until_us = larger(pool->paused_until_us, call->now_us + hint_us);
    }
}

const struct retrylab_strategy full_jitter_shared_strategy = {
    .name = "full-jitter-shared",
    .summary = "full-jitter plus one limiter a process. Permits start at 4 and grow with each "
               "success, and a 429 with a hint pauses the whole pool.",
    .settings = {ADVISED_SETTINGS},
    .rules = &advised_rules,
    .job_size = sizeof(struct pool_job),
    .process_size = sizeof(struct shared_pool),
    .admit = admit,
    .observe = observe,
    .retry = retry_by_rules,
};
