/* A client policy that is told no limit, and is to be never worse than the SDK that it wraps. Each
 * call retries as the SDK's would. Calls wait in one line, whose head goes at once unless:
 *
 * - It is part of a flood, which is let go within about a second.
 * - The rate headers, or a limit that the user gave, say that it will not fit (gauge.h).
 * - A run of failures has paused the line (setback.h, pause.h).
 * - Runs that keep coming back have taught a rate (share.h) or a number in flight (permits.h).
 *
 * What is learned rests on one measure of evidence (backlog.h).
 *
 * Once a quota is spent, calls fail unsent (quota.h).
 *
 * The design is retrylab's own. tests/bench/bench_adaptive.c measures a change to any rule, and is
 * what the constants were tuned on. The ports in packages/ must follow it, decision for decision,
 * so it uses no function that rounds differently there. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"
#include "strategies/setback.h"
#include "strategies/trailing.h"

enum {
    USAGES_AVERAGED = 16,
    /* A queue goes on working for calls that have timed out, and needs longer to clear. */
    PATIENCES_FOR_TIMEOUTS = 3,
    /* A large call lets others pass so often, and then holds the line, so that it gets a turn. */
    TURNS_GIVEN_UP = 32,
    /* Between two attempts. Without a bound, a batch's line would be gone through in each pause. */
    PAUSES_ASIDE = 6,
    /* A refusal for tokens does not hold a call of which so many would have fitted. */
    SMALL_CALLS_IN_ROOM = 4,
    LAST_RETRY = 10,
    DOUBLINGS_A_TRUST = 3,
    MOST_TRUST = 4,
};

/* A flood grows e-fold in this time: slowly enough for a refusal to come back early in it, and fast
 * enough to let 50,000 calls go in a second. A backlog of minutes can afford more. */
#define FLOOD_S 0.135
#define FLOOD_A_BACKLOG_S 0.025
#define BACKLOG_FOR_SLOW_FLOOD_S 120.0
#define PATIENCE_US (10 * MINUTE_US)
/* The longest that a call first waits on the headers' word alone. */
#define FIRST_TRUST_US (SECOND_US / 2)
/* A call waits this long before it steps aside, in which a route can take it elsewhere. */
#define MOMENT_US (10 * MILLISECOND_US)
/* A refused call that has one attempt left is among the slowest anyway, and waits for better odds.
 */
#define LAST_WAIT_US (20 * SECOND_US)

/* Until here a shared window is used in bursts, since an even pace makes a short batch late. */
#define BACKLOG_FOR_EVEN_PACE_S 290.0
/* Leaving room in a shared bucket takes time, which a short batch does not win back. So the pace is
 * faster in proportion until the backlog is this long. */
#define BACKLOG_FOR_RESERVE_S 160.0
/* A pace by old headers is a guess, and holds a call for at most this part of 1 s + backlog. */
#define GUESS_A_BACKLOG 0.4

/* The SDKs' rules, but a hint of over a minute is obeyed too. */
static const struct retry_rules rules = {
    .retries = FAILURE_TEMPORARY | FAILURE_5XX | FAILURE_408 | FAILURE_409 | FAILURE_QUOTA,
    .obeys_should_retry = true,
    .hint_forms = READS_ALL,
    .least_hint_us = 1,
    .most_hint_us = PATIENCE_US,
    .quits_above_most_hint = true,
};

/* Adds the mean error of earlier estimates, or a smaller call's part of it. An estimate is at most
 * doubled, since one cache write says nothing of the reads that follow. */
static int64_t corrected_tokens(const struct adaptive_pool *pool, int64_t tokens) {
    double estimate = (double)tokens;
    double error = (pool->used - pool->estimated) * fmin(1, estimate / fmax(1, pool->estimated));
    return (int64_t)fmin(2 * estimate, estimate + error);
}

/* The headers may be stuck or speak of another backend, and the cost may be far too high. So calls
 * overdraw, ever faster, until a refusal bears the headers out. Each makes a call wait eight times
 * as long on their word, and one overdraft that succeeds undoes that. */
static int64_t trusts_until_us(const struct retrylab_call *call) {
    const struct adaptive_pool *pool = call->process;
    return larger(call->queued_us, pool->overdrawn_us) +
           (pool->trust > 0 ? FIRST_TRUST_US << (DOUBLINGS_A_TRUST * pool->trust)
                            : FIRST_TRUST_US / (1 - pool->trust));
}

/* When the headers and the user's own limit let `cost` go. */
static int64_t fits_at_us(const struct retrylab_call *call, enum unit unit, int64_t cost) {
    struct adaptive_pool *pool = call->process;
    struct gauge *gauge = &pool->gauges[unit];
    int64_t ready_us = gauge_ready_us(gauge, call->now_us, cost);
    pool->lesson.is_scarce |= ready_us > call->now_us;
    ready_us = smaller(ready_us, trusts_until_us(call));
    if (ready_us > call->now_us && !gauge->windowed) {
        pool->slot_us = larger(pool->slot_us, call->now_us);
    }
    int64_t given = unit == TOKENS ? call->settings->tpm : call->settings->rpm;
    if (!given || cost > given) {
        return ready_us;
    }
    /* A refused request may still count, but its tokens do not. */
    return larger(ready_us, unit == TOKENS
                                ? gauge_fits_at_us(gauge, given, cost, call->now_us)
                                : trailing_fits_at_us(&gauge->sent, call->now_us, given, cost));
}

/* A call that does not fit for now lets those behind it pass. In a batch of calls of one size, none
 * of them would. It looks again ever less often, since room may come sooner than was thought. */
static struct retrylab_step wait_for_tokens(const struct retrylab_call *call, int64_t tokens,
                                            int64_t until_us) {
    const struct adaptive_pool *pool = call->process;
    struct adaptive_job *job = call->job;
    bool others_may_fit =
        (double)tokens * pool->calls_a_token > LARGE_SIZE || pool->backlog.seconds < 0;
    bool is_brief = pool->trust <= 0 && !call->settings->tpm;
    if (is_brief || job->turns_given_up >= (others_may_fit ? TURNS_GIVEN_UP : 1)) {
        return retrylab_wait_until(until_us);
    }
    if (call->now_us == call->queued_us) {
        return retrylab_wait_until(smaller(until_us, call->now_us + MOMENT_US));
    }
    job->turns_given_up++;
    int64_t look_us = call->now_us + larger(FIRST_TRUST_US, call->now_us - call->queued_us);
    return (struct retrylab_step){RETRYLAB_STEP_ASIDE, .until_us = smaller(until_us, look_us)};
}

static bool has_outlasted_patience(const struct retrylab_call *call) {
    const struct adaptive_pool *pool = call->process;
    const struct failure_run *run = &pool->lesson.run;
    const struct adaptive_job *job = call->job;
    int64_t patience_us = PATIENCE_US * (run->trouble == TIMEOUT ? PATIENCES_FOR_TIMEOUTS : 1);
    return call->now_us - larger(run->since_us, job->began_us) > patience_us;
}

/* A call that may be a bad prompt waits beside the line, so that new calls can pass it. */
static struct retrylab_step wait_out_pause(const struct retrylab_call *call) {
    const struct adaptive_pool *pool = call->process;
    const struct failure_run *run = &pool->lesson.run;
    struct adaptive_job *job = call->job;
    if (has_outlasted_patience(call)) {
        return retrylab_give_up(RETRYLAB_MAX_ELAPSED);
    }
    bool makes_way = run->trouble != REFUSAL && job->met_error && job->pauses_aside < PAUSES_ASIDE;
    job->pauses_aside += makes_way && !run->has_arrivals;
    return (struct retrylab_step){makes_way ? RETRYLAB_STEP_ASIDE : RETRYLAB_WAIT,
                                  .until_us = pool->paused_until_us};
}

/* Each request shortens the gap to the next, as in TCP's slow start. A first burst that is known to
 * be a flood begins with a fiftieth of itself, and so takes half a second at any size. Where room
 * is scarce and no pace is known, that holds from the first call in flight, so that one refusal
 * stops the rest. After a pause it begins again from one, and no faster than failures come back. */
static int64_t flood_due_us(const struct adaptive_pool *pool, bool is_excused, int64_t now_us) {
    const struct adaptive_lesson *lesson = &pool->lesson;
    const struct failure_run *run = &lesson->run;
    /* A pace that lifts faster than a flood grows holds nothing back. */
    bool is_paced = lesson->share.per_s.calm_s > FLOOD_S && !lesson->share.is_window;
    bool is_probing = run->is_on && !is_paced && !is_excused;
    bool is_scarce = (lesson->is_scarce && !is_paced) ||
                     gauge_may_run_out(&pool->gauges[REQUESTS], now_us) ||
                     gauge_may_run_out(&pool->gauges[TOKENS], now_us);
    int64_t at_once = pool->first_burst > BURST ? pool->first_burst / BURST : BURST;
    if (pool->in_flight < (is_probing || is_scarce ? 1 : at_once)) {
        return now_us;
    }
    bool restarts = is_probing || (is_scarce && !lesson->share.is_window);
    int64_t sent =
        trailing_sum_after(&pool->gauges[REQUESTS].sent,
                           restarts ? pool->paused_until_us - 1 : now_us - MINUTE_US, now_us);
    double growth_s = fmax(FLOOD_S, is_probing ? run->took_s : 0) /
                      (run->trouble == REFUSAL ? fmax(1, run->standing) : 1);
    double spare_s = is_scarce ? pool->backlog.seconds - BACKLOG_FOR_SLOW_FLOOD_S : 0;
    growth_s = fmax(growth_s, FLOOD_A_BACKLOG_S * spare_s);
    return sent ? pool->flood_us + us_of(growth_s / (double)sent) : now_us;
}

/* Paces by the share, and by the headers of a shared key. Takes the turn if it has come. */
static int64_t take_turn_us(const struct retrylab_call *call, const int64_t *costs) {
    struct adaptive_pool *pool = call->process;
    int64_t now_us = call->now_us;
    const struct share *share = &pool->lesson.share;
    int64_t last_us = larger(pool->slot_us, now_us - MINUTE_US);
    int64_t due_us = last_us + share_spacing_us(share, pool->gauges, costs, now_us);
    int64_t ready_us = larger(due_us, share_fits_at_us(share, pool->gauges, costs, now_us));
    if (ready_us > now_us) {
        return smaller(ready_us, ceiling_next_look_us(&share->per_s, now_us));
    }
    int64_t latest_us = last_us + us_of(GUESS_A_BACKLOG * (1 + fmax(0, pool->backlog.seconds)));
    double haste = fmax(1, BACKLOG_FOR_RESERVE_S / (1 + fmax(0, pool->backlog.seconds)));
    bool is_shared = false;
    for (enum unit unit = 0; pool->lesson.is_scarce && unit < UNIT_COUNT; unit++) {
        const struct gauge *gauge = &pool->gauges[unit];
        if (now_us < gauge->shared_until_us && (!(gauge->windowed || share->is_window) ||
                                                pool->backlog.seconds >= BACKLOG_FOR_EVEN_PACE_S)) {
            is_shared = true;
            int64_t turn_us =
                smaller(latest_us, gauge_turn_us(gauge, last_us, now_us, costs[unit], haste));
            due_us = larger(due_us,
                            gauge->remaining ? turn_us : smaller(turn_us, trusts_until_us(call)));
        }
    }
    if (due_us <= now_us) {
        pool->slot_us = is_shared ? larger(due_us, now_us - CATCH_UP_US) : due_us;
    }
    return due_us;
}

static struct retrylab_step send_call(const struct retrylab_call *call, const int64_t *costs,
                                      int64_t flood_us) {
    struct adaptive_pool *pool = call->process;
    struct adaptive_job *job = call->job;
    int64_t now_us = call->now_us;
    job->overdraws = false;
    job->pauses_aside = 0;
    job->times_passed += job->failed_alone && pool->newest_success > job->marks[REQUESTS].total;
    job->follows_itself =
        call->attempts && job->marks[REQUESTS].total == pool->gauges[REQUESTS].sent.total;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        struct gauge *gauge = &pool->gauges[unit];
        job->overdraws |= gauge_ready_us(gauge, now_us, costs[unit]) > now_us ||
                          (now_us < gauge->shared_until_us && !gauge->remaining);
        job->marks[unit] = gauge_spend(gauge, now_us, costs[unit]);
    }
    if (job->overdraws) {
        pool->trust--;
        pool->overdrawn_us = now_us;
    }
    if (!job->met_error) {
        pool->witness = job->marks[REQUESTS].total;
        pool->witness_ahead =
            backlog_is_arrival(&pool->backlog, call) ? INT64_MAX : pool->in_flight;
    }
    if (!call->attempts) {
        job->first_number = job->marks[REQUESTS].total;
    }
    job->tokens = costs[TOKENS];
    pool->calls_a_token += (1 / fmax(1, (double)job->tokens) - pool->calls_a_token) /
                           fmin(USAGES_AVERAGED, (double)job->marks[REQUESTS].total);
    job->ahead = pool->in_flight;
    pool->in_flight += !is_bad_prompt(job);
    pool->flood_us = larger(larger(flood_us, call->queued_us), now_us - CATCH_UP_US);
    pool->is_testing = false;
    return retrylab_send();
}

static struct retrylab_step decide(const struct retrylab_call *call) {
    struct adaptive_pool *pool = call->process;
    struct adaptive_lesson *lesson = &pool->lesson;
    struct adaptive_job *job = call->job;
    int64_t now_us = call->now_us;
    int64_t probe_us = pool->flood_us + QUOTA_PROBE_US;
    if (probe_us > now_us && quota_holds(&pool->quota, call->reserved_tokens)) {
        return pool->quota.is_spent && !pool->in_flight ? retrylab_give_up(RETRYLAB_REFUSED_LOCALLY)
                                                        : retrylab_wait_until(probe_us);
    }
    if (!pool->has_reply && !job->is_counted) {
        job->is_counted = true;
        if (pool->first_burst++) { /* no time passes, but the rest of the burst comes in */
            return (struct retrylab_step){RETRYLAB_STEP_ASIDE, .until_us = now_us};
        }
    }
    const int64_t costs[UNIT_COUNT] = {1, corrected_tokens(pool, call->reserved_tokens)};
    bool is_paused = now_us < pool->paused_until_us;
    bool is_small = SMALL_CALLS_IN_ROOM * costs[TOKENS] < lesson->run.room;
    /* Only its own attempt shows that a call fails too. */
    bool is_last_chance = !call->attempts && has_outlasted_patience(call);
    bool slips_past = is_paused && (is_small || is_bad_prompt(job) || is_last_chance);
    bool is_excused = (!job->met_error && lesson->run.excused) || slips_past;
    if (is_paused && !is_excused) {
        return wait_out_pause(call);
    }
    if (!pool->is_testing && !is_bad_prompt(job) && pool->in_flight &&
        (double)pool->in_flight + 1 > ceiling_at(&lesson->permits.most, now_us)) {
        return retrylab_wait_until(ceiling_next_look_us(&lesson->permits.most, now_us));
    }
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        int64_t until_us = fits_at_us(call, unit, costs[unit]);
        if (until_us > now_us) {
            return unit == TOKENS ? wait_for_tokens(call, costs[unit], until_us)
                                  : retrylab_wait_until(until_us);
        }
    }
    int64_t flood_us = flood_due_us(pool, is_excused, now_us);
    int64_t due_us =
        flood_us > now_us || pool->is_testing || slips_past ? flood_us : take_turn_us(call, costs);
    return due_us > now_us ? retrylab_wait_until(due_us) : send_call(call, costs, flood_us);
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct adaptive_pool *pool = call->process;
    if (!pool->gauges[REQUESTS].sent.total) {
        pool->started_us = pool->backlog.asked_us = pool->backlog.held_until_us = call->now_us;
        pool->slot_us = pool->paused_until_us = call->now_us - MINUTE_US;
    }
    if (backlog_note_call(&pool->backlog, call, pool->paused_until_us) && !pool->lesson.run.is_on) {
        pool->lesson = (struct adaptive_lesson){0};
    }
    struct failure_run *run = &pool->lesson.run;
    run->has_arrivals |=
        call->queued_us > run->since_us && backlog_is_arrival(&pool->backlog, call);
    if (!call->attempts) {
        ((struct adaptive_job *)call->job)->began_us = call->queued_us;
    }
    struct retrylab_step step = decide(call);
    pool->backlog.held_until_us = step.action == RETRYLAB_WAIT ? step.until_us : call->now_us;
    return step;
}

static void on_success(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct adaptive_pool *pool = call->process;
    struct failure_run *run = &pool->lesson.run;
    const struct adaptive_job *job = call->job;
    double took_s = seconds_of(larger(1, call->now_us - call->sent_us));
    pool->newest_success = larger(pool->newest_success, job->marks[REQUESTS].total);
    pool->first_burst = 0;
    pool->cured_until_us = call->attempts > 1 ? call->now_us + PATIENCE_US : pool->cured_until_us;
    pool->trust = job->overdraws ? smaller(pool->trust, 0) : pool->trust;
    run->is_on &= pool->newest_success <= pool->sent_before_pause[run->trouble];
    pool->quickest_s = pool->quickest_s > 0 ? fmin(pool->quickest_s, took_s) : took_s;
    permits_note_answer(&pool->lesson.permits, job->ahead, took_s, pool->quickest_s);
    if (reply->used_tokens) {
        pool->usages = fmin(USAGES_AVERAGED, pool->usages + 1);
        pool->used += ((double)reply->used_tokens - pool->used) / pool->usages;
        pool->estimated += ((double)call->reserved_tokens - pool->estimated) / pool->usages;
    }
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct adaptive_pool *pool = call->process;
    const struct adaptive_job *job = call->job;
    unsigned failure = failure_of(reply);
    const struct retrylab_allowance *headers[UNIT_COUNT] = {&reply->requests, &reply->input};
    const int64_t costs[UNIT_COUNT] = {1, job->tokens};
    pool->in_flight -= !is_bad_prompt(job);
    pool->has_reply = true;
    if (!(failure & rules.retries)) {
        pool->backlog.ended_us = call->now_us;
    }
    bool is_minor = false;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        is_minor |= gauge_is_minor(&pool->gauges[unit], headers[unit], call->now_us);
        if (unit == TOKENS ? reply->status >= 300 : reply->status == 429) {
            gauge_refund(&pool->gauges[unit], job->marks[unit], call->now_us, costs[unit]);
        }
        /* An estimate that no usage has checked may be fifty times a cached prompt's cost. */
        if (unit == REQUESTS || !failure || pool->usages > 0 ||
            reply->code == RETRYLAB_TOKEN_LIMIT) {
            gauge_read(&pool->gauges[unit], headers[unit], job->marks[unit], call->sent_us,
                       call->now_us);
        }
    }
    int64_t hint_us = 0;
    hint_us = failure && hint_find(reply, READS_ALL, &hint_us) ? larger(0, hint_us) : 0;
    if (failure == FAILURE_QUOTA || hint_us > PATIENCE_US) { /* as of a daily limit */
        int64_t number = job->marks[REQUESTS].total;
        bool serves =
            pool->newest_success || (pool->in_flight && number > pool->quota.refusals + 1);
        quota_note_refusal(&pool->quota, number, call->reserved_tokens,
                           serves && hint_us <= PATIENCE_US, call->now_us);
        return;
    }
    quota_note_other_reply(&pool->quota, job->marks[REQUESTS].total);
    if (!failure) {
        on_success(call, reply);
    } else if (failure == FAILURE_LIMIT && !is_minor) {
        /* A bare 429 may be an outage's, and says nothing for the headers. */
        if (hint_us || reply->requests.limit > 0 || reply->input.limit > 0) {
            pool->trust = smaller(MOST_TRUST, larger(0, pool->trust + job->overdraws) + 1);
        }
        /* A window that gives hints did not send a 429 without one. */
        bool is_limit = hint_us || !pool->lesson.share.is_window;
        setback_note(call, reply, is_limit ? REFUSAL : OVERLOAD, hint_us);
    } else if (failure & ~FAILURE_LIMIT & (FAILURE_TEMPORARY | FAILURE_5XX | FAILURE_408)) {
        setback_note(call, reply, reply->ending == RETRYLAB_TIMED_OUT ? TIMEOUT : OVERLOAD,
                     hint_us);
    }
}

static void close_pool(void *process) {
    struct adaptive_pool *pool = process;
    gauge_free(&pool->gauges[REQUESTS]);
    gauge_free(&pool->gauges[TOKENS]);
}

static struct retrylab_step retry(const struct retrylab_call *call,
                                  const struct retrylab_reply *reply) {
    unsigned failure = failure_of(reply);
    const struct adaptive_pool *pool = call->process;
    bool is_spent = failure == FAILURE_QUOTA && pool->quota.is_spent;
    if (is_spent || failure == FAILURE_TOO_LARGE) { /* whatever x-should-retry says */
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    struct retrylab_step step = retry_by_rules(call, reply);
    if (step.action == RETRYLAB_WAIT && failure == FAILURE_LIMIT && call->attempts >= LAST_RETRY &&
        !is_bad_prompt(call->job)) {
        step.until_us = larger(step.until_us, call->now_us + LAST_WAIT_US);
    }
    return step;
}

const struct retrylab_strategy adaptive_strategy = {
    .name = "adaptive",
    .summary = "Ours. Retries as sdk-patient does, and holds calls back only on evidence: rate "
               "headers, or failures that keep coming. Needs no limit to be told, probes an outage "
               "with few requests, and stops at a dead quota.",
    .settings = {.base_us = SECOND_US / 2,
                 .cap_us = 8 * SECOND_US,
                 .jitter = RETRYLAB_JITTER_QUARTER,
                 .max_attempts = 11},
    .rules = &rules,
    .job_size = sizeof(struct adaptive_job),
    .process_size = sizeof(struct adaptive_pool),
    .admit = admit,
    .observe = observe,
    .retry = retry,
    .close = close_pool,
};
