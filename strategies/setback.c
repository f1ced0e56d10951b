#include "strategies/setback.h"

#include "strategies/trailing.h"

/* From here a refusal that names its limit needs no test: smaller calls no longer slip past it. */
#define BACKLOG_FOR_TRUST_S 1.3
/* Until here, a refusal that the headers explain needs no pace, nor a spread against others. */
#define BACKLOG_FOR_DOUBT_S 30.0
/* A longer hint earns a process its first pause on trust, but is no proof of a limit. */
#define HINT_OF_A_STRAY_S 2.0
/* Of a rate, in a process under a minute old. */
#define LEAST_SPAN_S 10.0
/* A pace that has cured nothing lifts this soon. */
#define CALM_IN_VAIN_S 20.0
/* A batch may have a block of bad prompts. So each failed probe lets one new call try for so many
 * failures. */
enum { FAILURES_A_WITNESS = 8 };

#define MOST_RUNS_ON_TRUST 4.0
#define LEAST_CALM_S 20.0

/* A failed attempt, as the policy reads it. */
struct setback {
    enum trouble trouble;
    enum retrylab_code code;
    double hint_s;
    bool names_limit;
    bool is_certain; /* that a usual call would be refused too, until the hint's end */
    bool is_news;    /* its request was sent after the last pause */
    bool has_headers;
    int64_t room;
};

static double runs_on_trust(const struct adaptive_lesson *lesson, int64_t now_us) {
    double calm_s = LEAST_CALM_S + lesson->share.per_s.calm_s;
    return fmax(0, lesson->runs_on_trust - seconds_of(now_us - lesson->run.since_us) / calm_s);
}

static struct setback read_setback(const struct retrylab_call *call,
                                   const struct retrylab_reply *reply, enum trouble trouble,
                                   int64_t hint_us) {
    const struct adaptive_pool *pool = call->process;
    const struct adaptive_job *job = call->job;
    struct setback setback = {trouble, reply->code, seconds_of(hint_us),
                              .is_news =
                                  job->marks[REQUESTS].total > pool->sent_before_pause[trouble],
                              .has_headers = reply->requests.limit > 0};
    if (trouble == REFUSAL) {
        bool no_requests = setback.has_headers && reply->requests.remaining < 1;
        bool no_tokens = reply->input.limit >= job->tokens && reply->input.remaining < job->tokens;
        setback.room = no_tokens && !no_requests ? reply->input.remaining : 0;
        bool takes_word = pool->lesson.run.is_on ||
                          runs_on_trust(&pool->lesson, call->now_us) < MOST_RUNS_ON_TRUST;
        setback.names_limit = no_requests || no_tokens || reply->code == RETRYLAB_SLOW_DOWN ||
                              (reply->code == RETRYLAB_TOKEN_LIMIT && takes_word);
        setback.is_certain =
            pool->backlog.seconds >= 0 &&
            (no_requests ||
             (no_tokens && (double)reply->input.remaining < LARGE_SIZE * pool->used) ||
             (pool->lesson.share.is_window && setback.hint_s >= WINDOW_S));
    }
    return setback;
}

static struct strays *strays_of(struct adaptive_pool *pool, const struct setback *setback) {
    return setback->names_limit ? &pool->named : &pool->strays[setback->trouble];
}

/* Starts a run, unless this failure may be a stray, or the fault of one prompt. A flood has many
 * chances of strays that fall together, so it counts as a fast sender from its start. */
static bool begin_run(const struct retrylab_call *call, const struct setback *setback) {
    struct adaptive_pool *pool = call->process;
    struct adaptive_lesson *lesson = &pool->lesson;
    const struct adaptive_job *job = call->job;
    enum trouble trouble = setback->trouble;
    int64_t now_us = call->now_us;
    int64_t number = job->marks[REQUESTS].total;
    bool by_tokens = setback->code == RETRYLAB_TOKEN_LIMIT && job->tokens;
    double per_minute =
        fmax((double)pool->first_burst, (double)trailing_sum(&pool->gauges[REQUESTS].sent, now_us));
    bool is_unproven = trouble == REFUSAL &&
                       (lesson->limit_is_named || !lesson->first_us[REFUSAL]) &&
                       !setback->names_limit && setback->hint_s < WINDOW_S;
    bool is_on_trust =
        is_unproven && setback->hint_s > HINT_OF_A_STRAY_S && !pool->sent_before_pause[REFUSAL];
    bool needs_proof = is_unproven && !is_on_trust;
    pool->is_testing = !setback->is_certain &&
                       !(setback->names_limit && pool->backlog.seconds >= BACKLOG_FOR_TRUST_S) &&
                       (job->follows_itself ||
                        !strays_are_a_run(strays_of(pool, setback), trouble, number, per_minute,
                                          lesson->share.per_s.calm_s, needs_proof));
    if (pool->is_testing) {
        return false;
    }
    lesson->runs_on_trust = by_tokens && !setback->names_limit
                                ? 0
                                : runs_on_trust(lesson, now_us) + setback->names_limit;
    int64_t first_us = lesson->first_us[trouble] ? lesson->first_us[trouble] : now_us;
    lesson->first_us[trouble] = is_on_trust ? 0 : first_us;
    double troubled_s = seconds_of(now_us - first_us);
    if (trouble == OVERLOAD && lesson->is_scarce) { /* which explains the backlog */
        troubled_s = 0;
    } else if (trouble == REFUSAL) {
        /* It stays in tokens, since strays speak of requests. */
        share_begin(&lesson->share, by_tokens ? TOKENS : lesson->share.unit, troubled_s,
                    lesson->run.since_us, pool->paused_until_us, now_us);
        /* With room left in the minute, it was the burst that was refused. */
        lesson->share.is_window &= setback->names_limit || !setback->has_headers;
        lesson->is_scarce = true;
        lesson->limit_is_named |= setback->names_limit;
        if (pool->backlog.seconds < 0) {
            share_note_service(&lesson->share, &pool->gauges[REQUESTS], now_us - pool->started_us);
        }
    }
    lesson->run = (struct failure_run){.trouble = trouble,
                                       .is_on = true,
                                       .has_arrivals = pool->backlog.seconds < 0,
                                       .excused = trouble == OVERLOAD ? BURST : 0,
                                       .first = number,
                                       .last = number,
                                       .since_us = now_us,
                                       .unexplained_us = now_us,
                                       .age_s = fmax(0, fmin(pool->backlog.seconds, troubled_s))};
    return true;
}

static void add_to_run(const struct retrylab_call *call, const struct setback *setback) {
    struct adaptive_pool *pool = call->process;
    struct failure_run *run = &pool->lesson.run;
    const struct adaptive_job *job = call->job;
    run->last = larger(run->last, job->marks[REQUESTS].total);
    run->took_s = seconds_of(call->now_us - call->sent_us);
    run->length_s = seconds_of(larger(0, call->now_us - run->unexplained_us));
    run->said_s = setback->hint_s;
    run->room = setback->room;
    run->failures++;
    if (run->trouble == TIMEOUT) {
        pool->backlog.seconds = fmax(pool->backlog.seconds, run->took_s);
    } else if (!job->follows_itself) {
        backlog_note_failure(&pool->backlog, call->attempts);
    }
    double span_s = fmin(60, fmax(LEAST_SPAN_S, seconds_of(call->now_us - pool->started_us)));
    double sent = (double)trailing_sum(&pool->gauges[REQUESTS].sent, call->now_us);
    pause_weigh(run, setback->is_certain, sent * 60 / span_s, -pool->backlog.seconds);
}

/* Gives the spread to add to the pause. */
static double learn_from_run(const struct retrylab_call *call, const struct setback *setback) {
    struct adaptive_pool *pool = call->process;
    struct adaptive_lesson *lesson = &pool->lesson;
    int64_t ahead = ((const struct adaptive_job *)call->job)->ahead;
    int64_t now_us = call->now_us;
    if (setback->trouble == REFUSAL) {
        bool rises = setback->code == RETRYLAB_SLOW_DOWN; /* a bound would pin that ceiling */
        bool is_explained = setback->names_limit && !rises &&
                            pool->backlog.seconds < BACKLOG_FOR_DOUBT_S &&
                            gauge_is_ours_alone(&pool->gauges[lesson->share.unit], now_us);
        double spread_s =
            share_learn(&lesson->share, pool->gauges, &lesson->run, rises || is_explained, now_us);
        return is_explained ? 0 : spread_s;
    }
    if (setback->trouble == TIMEOUT) {
        permits_note_timeout(&lesson->permits, &lesson->run, ahead);
    } else if (setback->is_news) {
        int64_t accepted = gauge_accepted(&pool->gauges[REQUESTS], now_us - MINUTE_US, now_us);
        return permits_note_overload(&lesson->permits, &lesson->run, ahead, (double)accepted);
    }
    return 0;
}

static void pause_line(const struct retrylab_call *call, bool is_news, double spread_s) {
    struct adaptive_pool *pool = call->process;
    struct adaptive_lesson *lesson = &pool->lesson;
    struct failure_run *run = &lesson->run;
    double pause_s = run->hint_s;
    if (run->trouble == OVERLOAD && !run->has_arrivals && call->sent_us >= pool->paused_until_us) {
        run->excused = larger(run->excused, run->failures / FAILURES_A_WITNESS);
    }
    if (is_news) {
        pool->sent_before_pause[run->trouble] = pool->gauges[REQUESTS].sent.total;
        pause_s = pause_length_s(run, spread_s, retrylab_uniform(call->random));
    }
    if (pause_s > 0) {
        pool->paused_until_us = larger(pool->paused_until_us, call->now_us + us_of(pause_s));
    }
    if (run->hint_s >= WINDOW_S) {
        run->unexplained_us = pool->paused_until_us;
    }
    if (run->trouble == REFUSAL) {
        lesson->share.per_s.since_us = pool->slot_us = pool->paused_until_us;
    } else {
        lesson->permits.most.since_us = pool->paused_until_us;
    }
}

void setback_note(const struct retrylab_call *call, const struct retrylab_reply *reply,
                  enum trouble trouble, int64_t hint_us) {
    struct adaptive_pool *pool = call->process;
    struct failure_run *run = &pool->lesson.run;
    struct adaptive_job *job = call->job;
    int64_t number = job->marks[REQUESTS].total;
    job->failed_alone = !hint_us;
    job->times_passed *= job->failed_alone;
    /* A limit for a day may have room for smaller calls, and its headers seldom say. */
    bool is_too_large_today =
        hint_us > MINUTE_US && (double)job->tokens * pool->calls_a_token > LARGE_SIZE;
    bool is_own_fault = reply->status == 500 || is_bad_prompt(job) || is_too_large_today;
    if (trouble != REFUSAL) {
        pool->witness = number == pool->witness ? 0 : pool->witness;
        is_own_fault |= job->met_error && pool->witness && job->ahead <= pool->witness_ahead;
        run->excused -= run->excused && run->is_on && !job->met_error;
        job->met_error = true;
    }
    /* No queue or outage stopped a call that later ones have overtaken. */
    if (is_own_fault || (trouble != REFUSAL && number < pool->newest_success)) {
        return;
    }
    if (reply->code == RETRYLAB_SLOW_DOWN) { /* the provider's own word outranks any credit */
        pool->backlog.seconds = fmax(pool->backlog.seconds, BACKLOG_FOR_TRUST_S);
    }
    struct setback setback = read_setback(call, reply, trouble, hint_us);
    bool is_in_vain =
        call->attempts >= PASSES_OF_A_BAD_PROMPT && call->now_us >= pool->cured_until_us;
    if (trouble == REFUSAL && is_in_vain && pool->newest_success > job->first_number &&
        !setback.names_limit) {
        return;
    }
    struct strays *strays = strays_of(pool, &setback);
    /* Among heavy strays a failed probe says little, and the run has to be shown anew. */
    bool is_next = number <= run->last + 1 && strays->heavy_rate == 0;
    bool goes_on = run->is_on && run->trouble == trouble && (!setback.is_news || is_next);
    run->was_probed |= goes_on && setback.is_news;
    if (goes_on || (setback.is_news && begin_run(call, &setback))) {
        job->failed_alone = false;
        add_to_run(call, &setback);
        pause_line(call, setback.is_news, learn_from_run(call, &setback));
    }
    bool may_be_heavy = trouble == REFUSAL && !setback.names_limit;
    if (strays_note_failure(strays, number, may_be_heavy, call->now_us, pool->backlog.seconds)) {
        struct ceiling *pace = &pool->lesson.share.per_s;
        pace->calm_s = fmin(pace->calm_s, CALM_IN_VAIN_S);
    }
}
