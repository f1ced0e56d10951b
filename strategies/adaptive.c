/* A client policy that is told no limit. Jobs wait in one line, where waiting costs nothing, and
 * the head goes when all of these allow it:
 *
 * - The rate headers, read as a bucket or as a window (gauge.h).
 * - The share learned from refusals (share.h), and the pause that the last one asked for.
 * - A gentle start: the rate and the calls in flight grow with what was accepted.
 * - An outage: after five overloads in a row, single probes go out until one succeeds.
 *
 * After three quota refusals in a row, jobs fail unsent, but for one every few seconds. */
#include "strategies/backoff.h"
#include "strategies/gauge.h"
#include "strategies/registry.h"
#include "strategies/retry_loop.h"
#include "strategies/share.h"
#include "strategies/trailing.h"

#include <math.h>

enum unit { REQUESTS, TOKENS, UNIT_COUNT };

enum {
    FIRST_PER_S = 3,
    FIRST_PERMITS = 16,
    PERMITS_A_SUCCESS = 4,
    OVERLOADS_FOR_OUTAGE = 5,
    REFUSALS_FOR_DEAD_QUOTA = 3,
};
#define PERMITS_A_SUCCESS_WHEN_CROWDED 0.05
#define LONGEST_PROBE_GAP_US (4 * SECOND_US)
#define LONGEST_SPREAD_S 6.0

struct pool {
    bool started;
    struct gauge gauges[UNIT_COUNT];
    int64_t last_sent_us;
    int64_t last_tokens;
    int64_t paused_until_us;

    enum unit unit; /* of the share */
    struct share share;
    int64_t cut_us;
    int64_t cuts_in_a_row;

    double permits;
    bool crowded; /* the server was overloaded while it still served some of our calls */
    int64_t overloads_in_a_row;
    int64_t outage_since_us;
    int64_t quota_refusals_in_a_row;
};

struct job {
    struct retry_job retry; /* first, for retry_by_rules */
    struct gauge_mark marks[UNIT_COUNT];
};

static bool in_outage(const struct pool *pool) {
    return pool->overloads_in_a_row >= OVERLOADS_FOR_OUTAGE;
}

static int64_t paced_us(struct pool *pool, int64_t now_us) {
    int64_t accepted = gauge_accepted(&pool->gauges[REQUESTS], now_us);
    double spacing_s = fmax(1 / (double)(FIRST_PER_S + accepted),
                            share_spacing_s(&pool->share, pool->last_sent_us,
                                            pool->unit == TOKENS ? pool->last_tokens : 1));
    return pool->last_sent_us + (int64_t)(spacing_s * 1e6);
}

/* Probes go out more slowly as the outage goes on. */
static void await_next_probe(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    int64_t gap_us =
        smaller(LONGEST_PROBE_GAP_US, SECOND_US / 2 + (call->now_us - pool->outage_since_us) / 2);
    pool->paused_until_us =
        larger(pool->paused_until_us, call->now_us + uniform_us(call, gap_us / 2, gap_us));
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    struct job *job = call->job;
    int64_t now_us = call->now_us;
    int64_t patience_us = call->settings->max_elapsed_us;
    if (!pool->started) {
        *pool = (struct pool){
            .started = true, .last_sent_us = -MINUTE_US, .cut_us = -1, .permits = FIRST_PERMITS};
    }
    if (pool->quota_refusals_in_a_row >= REFUSALS_FOR_DEAD_QUOTA &&
        now_us < pool->last_sent_us + LONGEST_PROBE_GAP_US) {
        return retrylab_give_up(RETRYLAB_REFUSED_LOCALLY);
    }
    if (in_outage(pool) && now_us - larger(pool->outage_since_us, call->queued_us) > patience_us) {
        return retrylab_give_up(RETRYLAB_MAX_ELAPSED);
    }
    if (pool->paused_until_us - now_us > patience_us) {
        return retrylab_give_up(RETRYLAB_HINT_TOO_LONG);
    }
    if ((double)call->in_flight + 1 > pool->permits) {
        return retrylab_park();
    }
    const int64_t costs[UNIT_COUNT] = {1, call->tokens};
    int64_t ready_us = larger(pool->paused_until_us, paced_us(pool, now_us));
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        ready_us = larger(ready_us, gauge_ready_us(&pool->gauges[unit], now_us, costs[unit]));
    }
    if (ready_us > now_us) {
        return retrylab_wait_until(ready_us);
    }
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        job->marks[unit] = gauge_spend(&pool->gauges[unit], now_us, costs[unit]);
    }
    pool->last_sent_us = now_us;
    pool->last_tokens = call->tokens;
    if (in_outage(pool)) {
        await_next_probe(call);
    }
    return retrylab_send();
}

static void on_limit(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct pool *pool = call->process;
    int64_t now_us = call->now_us;
    bool fresh = call->sent_us > pool->cut_us;
    pool->cuts_in_a_row += fresh;
    int64_t hint_us;
    if (!hint_find(reply, READS_ALL, &hint_us) || hint_us <= 0) {
        hint_us = SECOND_US << smaller(pool->cuts_in_a_row, 4);
    }
    pool->paused_until_us = larger(pool->paused_until_us, now_us + hint_us);

    enum unit unit = reply->code == RETRYLAB_TOKEN_LIMIT ? TOKENS : REQUESTS;
    if (unit != pool->unit) {
        pool->unit = unit;
        pool->share = (struct share){0};
    }
    share_cut(&pool->share, gauge_accepted(&pool->gauges[unit], now_us),
              gauge_accepted(&pool->gauges[REQUESTS], now_us), fresh);
    if (fresh) { /* every process got the same hint */
        int64_t spread_us = (int64_t)(fmin(LONGEST_SPREAD_S, pool->share.gap_s) * 1e6);
        pool->paused_until_us += uniform_us(call, spread_us / 4, spread_us * 3 / 2);
        pool->cut_us = now_us;
    }
    pool->share.since_us = pool->paused_until_us;
}

static void on_overload(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    if (++pool->overloads_in_a_row != OVERLOADS_FOR_OUTAGE) {
        return;
    }
    pool->outage_since_us = call->now_us;
    await_next_probe(call);
}

static void on_success(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    pool->overloads_in_a_row = 0;
    pool->permits += pool->crowded ? PERMITS_A_SUCCESS_WHEN_CROWDED : PERMITS_A_SUCCESS;
    if (call->sent_us > pool->cut_us) {
        pool->cuts_in_a_row = 0;
    }
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct pool *pool = call->process;
    const struct job *job = call->job;
    unsigned failure = failure_of(reply);
    const struct retrylab_allowance *headers[UNIT_COUNT] = {&reply->requests, &reply->tokens};
    const int64_t costs[UNIT_COUNT] = {1, call->tokens};
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        gauge_read(&pool->gauges[unit], headers[unit], job->marks[unit], call->sent_us,
                   call->now_us);
        history_add(&pool->gauges[unit].refused, call->now_us,
                    failure & FAILURE_429 ? costs[unit] : 0);
    }
    if (failure == FAILURE_QUOTA) {
        pool->quota_refusals_in_a_row++;
    } else if (call->sent_us == pool->last_sent_us) {
        pool->quota_refusals_in_a_row = 0;
    }
    if (!failure) {
        on_success(call);
    } else if (failure == FAILURE_LIMIT) {
        on_limit(call, reply);
    } else if (failure & FAILURE_PASSING) {
        on_overload(call);
    }
}

static void close_pool(void *process) {
    struct pool *pool = process;
    gauge_free(&pool->gauges[REQUESTS]);
    gauge_free(&pool->gauges[TOKENS]);
}

const struct retrylab_strategy adaptive_strategy = {
    .name = "adaptive",
    .summary = "Ours. Is told no limit: paces requests and tokens by the rate headers and by "
               "refusals, starts gently, probes an outage with few requests, and stops at a dead "
               "quota.",
    .settings = {.base_us = SECOND_US,
                 .cap_us = 30 * SECOND_US,
                 .jitter = RETRYLAB_JITTER_FULL,
                 .max_attempts = 10,
                 .max_elapsed_us = 10 * MINUTE_US},
    .rules = &advised_rules,
    .job_size = sizeof(struct job),
    .process_size = sizeof(struct pool),
    .admit = admit,
    .observe = observe,
    .retry = retry_by_rules,
    .close = close_pool,
};
