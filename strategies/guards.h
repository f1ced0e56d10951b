/* A retry budget and a circuit breaker, which the host keeps for any strategy that has their
 * settings. Each starts from `{0}`, and does nothing without them. */
#pragma once

#include "common/history.h"
#include "include/retrylab.h"
#include "strategies/host_settings.h"

struct budget {
    struct history calls;
    struct history retries;
};

struct breaker {
    int64_t failures;
    int64_t opened_us;
    int64_t next_trial_us;
};

void budget_note_call(struct budget *budget, const struct host_settings *settings, int64_t now_us);

/* False if it is spent. */
bool budget_take_retry(struct budget *budget, const struct host_settings *settings, int64_t now_us);
void budget_free(struct budget *budget);

/* Whether a call would fail unsent. */
bool breaker_refuses(const struct breaker *breaker, const struct host_settings *settings,
                     int64_t now_us);
void breaker_note_send(struct breaker *breaker, const struct host_settings *settings,
                       int64_t now_us);
void breaker_observe(struct breaker *breaker, const struct host_settings *settings,
                     const struct retrylab_call *call, const struct retrylab_reply *reply);
