/* What the host does for any strategy, a plug-in too. These are not in struct retrylab_settings,
 * whose size is part of the plug-in interface. */
#pragma once

#include "common/history.h"
#include "common/json.h"
#include "include/retrylab.h"

enum route { ROUTE_FIRST, ROUTE_FAILOVER, ROUTE_ROUND_ROBIN, ROUTE_WEIGHTED, ROUTE_LEAST_BUSY };

#define USUAL_BUDGET_RATIO 0.1
#define USUAL_BREAKER_OPEN_US (30 * RETRYLAB_SECOND_US)
enum { USUAL_BUDGET_BUCKET = 10, USUAL_BREAKER_THRESHOLD = 5 };

/* In a layer, zeros are off. */
struct host_settings {
    int route; /* enum route */
    const cJSON *weights;
    int64_t cooldown_us;
    int64_t hedge_after_us;
    double hedge_share;
    double budget_ratio;
    int64_t budget_bucket;
    int64_t breaker_threshold;
    int64_t breaker_open_us;
};

/* A retry budget and a circuit breaker, which the host keeps for any strategy that has their
 * settings. Start from `{0}`. Each does nothing without them. */
struct guards {
    struct history calls; /* the budget's */
    struct history retries;
    int64_t failures; /* the breaker's */
    int64_t opened_us;
    int64_t next_trial_us;
};

void guards_note_send(struct guards *guards, const struct host_settings *settings, int64_t now_us,
                      bool is_first_attempt);
void guards_free(struct guards *guards);

/* False if it is spent. */
bool budget_take_retry(struct guards *guards, const struct host_settings *settings, int64_t now_us);

/* Whether a call would fail unsent. */
bool breaker_refuses(const struct guards *guards, const struct host_settings *settings,
                     int64_t now_us);
void breaker_observe(struct guards *guards, const struct host_settings *settings,
                     const struct retrylab_call *call, const struct retrylab_reply *reply);

/* What the host passes to `admit`: the public call, and behind it a view of the provider that no
 * real client has. Only a strategy that is registered with `sees_provider` may use the view. */
struct host_call {
    struct retrylab_call call; /* first, so that `admit` can cast its argument */

    /* Now if some endpoint would admit the request now, and the call then goes there. Otherwise an
     * instant before which it would not, or NEVER_US. */
    int64_t (*admits_at_us)(const struct host_call *host);
    struct run *run;
    struct job *job;
};
