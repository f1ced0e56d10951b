/* A client policy that is told no limit. Jobs wait in one line, where waiting costs nothing, and
 * the head goes when all of these allow it:
 *
 * - The rate headers, which also show when others share the key (gauge.h).
 * - The share learned from a limit's refusals (share.h), and the pause that the last one asked for.
 *   Stray refusals teach nothing, and pause only their own call (strays.h).
 * - A gentle start: the rate grows with what was accepted.
 * - An outage: once overloads outweigh successes, single probes go out.
 * - The calls in flight: no more than the server holds, or answers in good time (permits.h).
 *
 * After three quota refusals in a row, jobs fail unsent, but for one every few seconds.
 *
 * The design is retrylab's own. It starts as TCP's slow start does and, like CUBIC (RFC 9438),
 * stays near the last limit that it met before probing past it. Headers come first because refusals
 * alone teach several processes their shares only slowly, and each lesson is a wasted call.
 *
 * tests/bench/bench_adaptive.c measures a change to any rule. The ports in packages/ must follow
 * it, decision for decision, so it uses no function that rounds differently there. */
#include "strategies/backoff.h"
#include "strategies/gauge.h"
#include "strategies/permits.h"
#include "strategies/registry.h"
#include "strategies/retry_loop.h"
#include "strategies/share.h"
#include "strategies/strays.h"
#include "strategies/trailing.h"

#include <math.h>

enum unit { REQUESTS, TOKENS, UNIT_COUNT };

enum {
    /* The gentle start. More gets up to speed sooner, but overshoots a small limit by more before
     * the first refusal is back. */
    FIRST_PER_S = 3,

    /* An overload adds 1 to a score, and a success takes some off, so the score climbs only while
     * over two thirds of calls fail. A lower threshold wastes fewer calls in an outage, but takes
     * more runs of random faults for one. The ceiling lets three successes end any outage. */
    SCORE_FOR_OUTAGE = 5,
    MOST_SCORE = 9,
    SCORE_OFF_A_SUCCESS = 2,

    /* With fewer refusals than one in this many, the limit in the headers is still believed. */
    SENT_A_RARE_REFUSAL = 16,
    /* A share learned from fewer requests would be tiny, and would hold for minutes. */
    FEWEST_TO_LEARN_FROM = 4,
    /* Fewer would save a call or two, but drop jobs on one odd reply. */
    REFUSALS_FOR_DEAD_QUOTA = 3,
};

/* A hint that may be a stray's holds the line only after this, so that the test can go first. */
#define TEST_US (200 * MILLISECOND_US)
/* While the permits grow with time, a full line looks again this often. */
#define LOOK_AGAIN_US (250 * MILLISECOND_US)
/* Added to a young process's age, so that its first requests do not make a huge rate. */
#define FIRST_AGE_S 3.0
#define USUAL_TIMEOUT_US (10 * MINUTE_US)
/* Trades calls wasted during an outage against how late its end is noticed. */
#define LONGEST_PROBE_GAP_US (4 * SECOND_US)
/* Bounds the random addition to a pause, which keeps processes apart but is idle time. */
#define LONGEST_SPREAD_S 20.0
/* After slow_down the rate grows this many times more slowly, to stay under the provider's ramp. */
#define SLOWED_GROWTH_S 10.0

struct pool {
    bool started;
    int64_t started_us;
    struct gauge gauges[UNIT_COUNT];
    int64_t slot_us; /* when the last request was due */
    int64_t paused_until_us;
    int64_t slowed_until_us; /* after slow_down, the rate grows more gently */

    enum unit unit; /* of the share */
    struct share share;
    int64_t cut_us;
    int64_t cuts_in_a_row;

    struct strays strays;
    bool is_testing;      /* the next request goes at once, to see whether it is refused too */
    int64_t held_from_us; /* by a hint that may be a stray's */
    int64_t held_until_us;

    struct permits permits;
    int64_t overload_score; /* see SCORE_FOR_OUTAGE */
    int64_t outage_since_us;
    int64_t probe_us; /* when the next may go */
    int64_t quota_refusals_in_a_row;
};

struct job {
    struct retry_job retry; /* first, for retry_by_rules */
    struct gauge_mark marks[UNIT_COUNT];
    int64_t in_flight; /* when it was sent, with itself */
    bool follows_cut;  /* it was the first to go after a limit's pause */
};

static bool in_outage(const struct pool *pool) {
    return pool->overload_score >= SCORE_FOR_OUTAGE;
}

/* When the next request is due: the latest that the gentle start, the share and the gauges ask. */
static int64_t paced_us(struct pool *pool, int64_t now_us, const int64_t *costs) {
    int64_t accepted = gauge_accepted(&pool->gauges[REQUESTS], now_us);
    double growth_s = now_us < pool->slowed_until_us ? SLOWED_GROWTH_S : 1;
    double spacing_s = fmax(1 / (FIRST_PER_S + (double)accepted / growth_s),
                            share_spacing_s(&pool->share, pool->slot_us, costs[pool->unit]));
    int64_t due_us = pool->slot_us + (int64_t)(spacing_s * 1e6);
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        due_us = larger(due_us, gauge_turn_us(&pool->gauges[unit], pool->slot_us, costs[unit]));
    }
    return due_us;
}

/* Probes go out more slowly as the outage goes on. */
static void await_next_probe(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    int64_t gap_us =
        smaller(LONGEST_PROBE_GAP_US, SECOND_US / 2 + (call->now_us - pool->outage_since_us) / 2);
    pool->probe_us = call->now_us + uniform_us(call, gap_us / 2, gap_us);
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    struct job *job = call->job;
    int64_t now_us = call->now_us;
    int64_t patience_us = call->settings->max_elapsed_us;
    if (!pool->started) {
        *pool = (struct pool){
            .started = true, .started_us = now_us, .slot_us = -MINUTE_US, .cut_us = -1};
    }
    if (pool->quota_refusals_in_a_row >= REFUSALS_FOR_DEAD_QUOTA &&
        now_us < pool->slot_us + LONGEST_PROBE_GAP_US) {
        return retrylab_give_up(RETRYLAB_REFUSED_LOCALLY);
    }
    if (in_outage(pool) && now_us - larger(pool->outage_since_us, call->queued_us) > patience_us) {
        return retrylab_give_up(RETRYLAB_MAX_ELAPSED);
    }
    if (pool->paused_until_us - now_us > patience_us) {
        return retrylab_give_up(RETRYLAB_HINT_TOO_LONG);
    }
    int64_t timeout_us = call->settings->timeout_us ? call->settings->timeout_us : USUAL_TIMEOUT_US;
    if ((double)call->in_flight + 1 >
        permits_allowed(&pool->permits, now_us, now_us - pool->started_us, timeout_us)) {
        bool grows = !pool->permits.quickest_us || pool->permits.capacity;
        return grows ? retrylab_wait_until(now_us + LOOK_AGAIN_US) : retrylab_park();
    }
    const int64_t costs[UNIT_COUNT] = {1, call->tokens};
    int64_t due_us = larger(larger(pool->paused_until_us, pool->probe_us),
                            pool->is_testing ? now_us : paced_us(pool, now_us, costs));
    if (larger(due_us, now_us) >= pool->held_from_us) {
        due_us = larger(due_us, pool->held_until_us);
    }
    int64_t ready_us = due_us;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        ready_us = larger(ready_us, gauge_ready_us(&pool->gauges[unit], now_us, costs[unit]));
    }
    if (ready_us > now_us) {
        return retrylab_wait_until(ready_us);
    }
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        job->marks[unit] = gauge_spend(&pool->gauges[unit], now_us, costs[unit]);
    }
    job->in_flight = call->in_flight + 1;
    job->follows_cut = pool->slot_us <= pool->cut_us;
    if (!pool->is_testing) { /* a test takes the turn of the request that was refused */
        pool->slot_us = larger(larger(due_us, call->queued_us), now_us - CATCH_UP_US);
    }
    pool->is_testing = false;
    if (in_outage(pool)) {
        await_next_probe(call);
    }
    return retrylab_send();
}

/* `fresh`: the refused request was sent after the last cut, so it is news. */
static void learn_share(const struct retrylab_call *call, enum unit unit, bool fresh) {
    struct pool *pool = call->process;
    struct gauge *gauge = &pool->gauges[unit];
    int64_t accepted = gauge_accepted(gauge, call->now_us);
    int64_t requests = gauge_accepted(&pool->gauges[REQUESTS], call->now_us);
    double known_s = seconds_of(pool->paused_until_us - pool->started_us);
    if (requests < FEWEST_TO_LEARN_FROM && known_s < 60) {
        return;
    }
    /* A rare refusal under a known limit: it may be enforced in slices, so spend it evenly. */
    int64_t refusals = trailing_sum(&pool->gauges[REQUESTS].refused, call->now_us);
    if ((pool->share.per_s == 0 || SENT_A_RARE_REFUSAL * refusals <= requests) && accepted &&
        accepted < gauge->limit) {
        requests = (int64_t)((double)requests * (double)gauge->limit / (double)accepted);
        accepted = gauge->limit;
    }
    if (!requests) { /* the least share is one request a minute */
        requests = 1;
        accepted = unit == TOKENS ? call->tokens : 1;
    }
    if (unit != pool->unit) {
        pool->unit = unit;
        pool->share = (struct share){0};
    }
    share_cut(&pool->share, accepted, requests, known_s, fresh);
    if (fresh) { /* every process got the same hint */
        int64_t spread_us = (int64_t)(fmin(LONGEST_SPREAD_S, pool->share.gap_s) * 1e6);
        pool->paused_until_us += uniform_us(call, spread_us / 4, 2 * spread_us);
    }
    pool->share.since_us = pool->paused_until_us;
}

/* A refusal needs no test if it says why. Nor, where no strays are known, if it comes straight
 * after a limit's pause; or if its request was large, as a smaller one would pass a limit on
 * tokens. */
static bool is_limit(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct pool *pool = call->process;
    const struct job *job = call->job;
    bool is_large =
        pool->share.per_s > 0 && (double)call->tokens * (double)job->marks[REQUESTS].trailing >
                                     (double)job->marks[TOKENS].trailing;
    if (reply->code == RETRYLAB_SLOW_DOWN ||
        (reply->requests.limit > 0 && reply->requests.remaining < 1) ||
        (reply->tokens.limit > 0 && reply->tokens.remaining < call->tokens) ||
        ((job->follows_cut || is_large) && !strays_are_known(&pool->strays))) {
        return true;
    }
    double span_s = fmin(60, FIRST_AGE_S + seconds_of(call->now_us - pool->started_us));
    double sent = (double)trailing_sum(&pool->gauges[REQUESTS].sent, call->now_us);
    return strays_meet_limit(&pool->strays, job->marks[REQUESTS].total, sent * 60 / span_s);
}

/* Until this server is known for strays, its hint is obeyed by all, unless the test gets an answer.
 */
static void on_doubt(const struct retrylab_call *call, int64_t hint_us) {
    struct pool *pool = call->process;
    pool->is_testing = true;
    if (!strays_are_known(&pool->strays)) {
        pool->held_from_us = call->now_us + TEST_US;
        pool->held_until_us = call->now_us + smaller(hint_us, MINUTE_US);
    } else if (pool->strays.in_doubt == 1) {
        share_doubt(&pool->share);
    }
}

static void on_refusal(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct pool *pool = call->process;
    int64_t hint_us;
    bool hinted = hint_find(reply, READS_ALL, &hint_us) && hint_us > 0;
    bool fresh = call->sent_us > pool->cut_us;
    if (fresh && !is_limit(call, reply)) {
        on_doubt(call, hinted ? hint_us : 0);
        return;
    }
    pool->is_testing = false;
    if (fresh) {
        pool->cuts_in_a_row++;
        pool->cut_us = call->now_us;
    }
    int64_t pause_us = hinted ? hint_us : SECOND_US << smaller(pool->cuts_in_a_row, 4);
    pool->paused_until_us = larger(pool->paused_until_us, call->now_us + pause_us);

    /* slow_down is a ceiling that rises, and a share learned from it would pin the rate below. */
    if (reply->code == RETRYLAB_SLOW_DOWN) {
        pool->slowed_until_us = call->now_us + MINUTE_US;
    } else if (!gauge_is_shared(&pool->gauges[REQUESTS]) &&
               !gauge_is_shared(&pool->gauges[TOKENS])) {
        learn_share(call, reply->code == RETRYLAB_TOKEN_LIMIT ? TOKENS : REQUESTS, fresh);
    }
}

/* When overloads persist, the calls that the server still holds are taken for its capacity. */
static void on_overload(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    const struct job *job = call->job;
    bool was_in_outage = in_outage(pool);
    pool->overload_score = smaller(MOST_SCORE, pool->overload_score + 1);
    if (in_outage(pool)) { /* in a full outage the server holds none of our calls */
        permits_note_capacity(&pool->permits, call->now_us, call->in_flight);
    } else if (2 * job->in_flight <= pool->permits.capacity) { /* so our calls are not the cause */
        pool->permits.capacity = 0;
    }
    if (was_in_outage || !in_outage(pool)) {
        return;
    }
    pool->outage_since_us = call->now_us;
    await_next_probe(call);
}

static void on_success(const struct retrylab_call *call) {
    struct pool *pool = call->process;
    const struct job *job = call->job;
    pool->overload_score = larger(0, pool->overload_score - SCORE_OFF_A_SUCCESS);
    pool->probe_us = 0;
    permits_note_answer(&pool->permits, call->now_us, call->now_us - call->sent_us);
    if (job->marks[REQUESTS].total > pool->strays.last_refused) {
        pool->held_until_us = 0;
    }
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
    } else if (call->sent_us >= pool->slot_us) {
        pool->quota_refusals_in_a_row = 0;
    }
    if (reply->ending == RETRYLAB_TIMED_OUT) {
        pool->permits.timeout_us = larger(pool->permits.timeout_us, call->now_us - call->sent_us);
    }
    if (!failure) {
        on_success(call);
    } else if (failure == FAILURE_LIMIT) {
        on_refusal(call, reply);
    } else if (failure & FAILURE_TEMPORARY) {
        on_overload(call);
    }
}

static void close_pool(void *process) {
    struct pool *pool = process;
    history_free(&pool->permits.answers);
    gauge_free(&pool->gauges[REQUESTS]);
    gauge_free(&pool->gauges[TOKENS]);
}

static const struct retry_rules rules = {
    .retries = FAILURE_TEMPORARY | FAILURE_408,
    .hint_forms = READS_ALL,
    .most_hint_us = NEVER_US,
    .hint_jitter_us = SECOND_US,
};

const struct retrylab_strategy adaptive_strategy = {
    .name = "adaptive",
    .summary = "Ours. Is told no limit: paces requests and tokens by the rate headers and by "
               "refusals, lets stray 429s pass, starts gently, keeps a server's queue short, "
               "probes an outage with few requests, and stops at a dead quota.",
    .settings = {.base_us = SECOND_US,
                 .cap_us = 30 * SECOND_US,
                 .jitter = RETRYLAB_JITTER_FULL,
                 .max_attempts = 10,
                 .max_elapsed_us = 10 * MINUTE_US},
    .rules = &rules,
    .job_size = sizeof(struct job),
    .process_size = sizeof(struct pool),
    .admit = admit,
    .observe = observe,
    .retry = retry_by_rules,
    .close = close_pool,
};
