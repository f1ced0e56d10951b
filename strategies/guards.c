/* The two guards that the host keeps for any strategy. */
#include "strategies/host_settings.h"
#include "strategies/retry_loop.h"

/* Finagle's retry budget. It caps the load that retries add, however many calls fail: in any 10 s,
 * retries <= bucket + ratio x calls begun. The bucket lets a quiet client retry. */

#define SPAN_US (10 * SECOND_US)

bool budget_take_retry(struct guards *guards, const struct host_settings *settings,
                       int64_t now_us) {
    if (!settings->budget_bucket) {
        return true;
    }
    history_forget_until(&guards->calls, now_us - SPAN_US);
    history_forget_until(&guards->retries, now_us - SPAN_US);
    /* The margin keeps 0.29 x 100 at 29, which a double puts just below. */
    int64_t earned = (int64_t)((double)history_sum(&guards->calls) * settings->budget_ratio + 1e-9);
    if (history_sum(&guards->retries) >= settings->budget_bucket + earned) {
        return false;
    }
    history_add(&guards->retries, now_us, 1);
    return true;
}

/* A circuit breaker (Nygard, "Release It!"): stop calling a server that keeps failing. So many
 * temporary failures in a row open it, and calls then fail at once, unsent. After each spell one
 * goes through, and its success closes the breaker. Opening sooner or for longer spares the server,
 * and drops more jobs that would have succeeded. */

static bool is_open(const struct guards *guards, const struct host_settings *settings) {
    return settings->breaker_threshold && guards->failures >= settings->breaker_threshold;
}

bool breaker_refuses(const struct guards *guards, const struct host_settings *settings,
                     int64_t now_us) {
    return is_open(guards, settings) && now_us < guards->next_trial_us;
}

void breaker_observe(struct guards *guards, const struct host_settings *settings,
                     const struct retrylab_call *call, const struct retrylab_reply *reply) {
    if (is_open(guards, settings) && call->sent_us <= guards->opened_us) {
        return; /* it was sent before the breaker opened */
    }
    if (!(failure_of(reply) & FAILURE_TEMPORARY)) {
        guards->failures = 0;
    } else if (++guards->failures == settings->breaker_threshold) {
        guards->opened_us = call->now_us;
        guards->next_trial_us = call->now_us + settings->breaker_open_us;
    }
}

void guards_note_send(struct guards *guards, const struct host_settings *settings, int64_t now_us,
                      bool is_first_attempt) {
    if (is_open(guards, settings)) {
        guards->next_trial_us = now_us + settings->breaker_open_us;
    }
    if (settings->budget_bucket && is_first_attempt) {
        history_forget_until(&guards->calls, now_us - SPAN_US);
        history_add(&guards->calls, now_us, 1);
    }
}

void guards_free(struct guards *guards) {
    history_free(&guards->calls);
    history_free(&guards->retries);
}
