/* A circuit breaker (Nygard, "Release It!"): stop calling a server that keeps failing. So many
 * temporary failures in a row open it, and calls then fail at once, unsent. After each spell one
 * goes through, and its success closes the breaker. Opening sooner or for longer spares the server,
 * and drops more jobs that would have succeeded. */
#include "strategies/guards.h"
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

static bool is_open(const struct breaker *breaker, const struct host_settings *settings) {
    return settings->breaker_threshold && breaker->failures >= settings->breaker_threshold;
}

bool breaker_refuses(const struct breaker *breaker, const struct host_settings *settings,
                     int64_t now_us) {
    return is_open(breaker, settings) && now_us < breaker->next_trial_us;
}

void breaker_note_send(struct breaker *breaker, const struct host_settings *settings,
                       int64_t now_us) {
    if (is_open(breaker, settings)) {
        breaker->next_trial_us = now_us + settings->breaker_open_us;
    }
}

void breaker_observe(struct breaker *breaker, const struct host_settings *settings,
                     const struct retrylab_call *call, const struct retrylab_reply *reply) {
    if (is_open(breaker, settings) && call->sent_us <= breaker->opened_us) {
        return; /* it was sent before the breaker opened */
    }
    if (!(failure_of(reply) & FAILURE_TEMPORARY)) {
        breaker->failures = 0;
    } else if (++breaker->failures == settings->breaker_threshold) {
        breaker->opened_us = call->now_us;
        breaker->next_trial_us = call->now_us + settings->breaker_open_us;
    }
}

const struct retrylab_strategy circuit_breaker_strategy = {
    .name = "circuit-breaker",
    .summary =
        "full-jitter until 5 failures in a row; then jobs fail unsent, but for one every 30 s.",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&advised_rules),
};
