/* The ordinary retry loop, as data: which failures it retries, and how it treats a hint. Most
 * strategies are this with their own rules and settings. */
#pragma once

#include "common/units.h"
#include "strategies/failure.h"
#include "strategies/hint.h"

struct retry_rules {
    unsigned retries;        /* enum failure */
    bool obeys_should_retry; /* x-should-retry outranks `retries` on an error status */

    /* A hint from least to most replaces the backoff; any other is ignored. */
    unsigned hint_forms;
    int64_t least_hint_us;
    int64_t most_hint_us;
    int64_t hint_jitter_us; /* adds U(0, this) */
    bool quits_above_most_hint;
    bool obeys_hint_below_backoff; /* even one above the most */
};

struct retry_job {
    int64_t last_wait_us;
};

/* `call->rules` is a struct retry_rules, and `call->job` a struct retry_job. */
struct retrylab_step retry_by_rules(const struct retrylab_call *call,
                                    const struct retrylab_reply *reply);

#define RETRY_LOOP(retry_rules)                                                                    \
    .rules = (retry_rules), .job_size = sizeof(struct retry_job), .retry = retry_by_rules

/* What the providers' guides advise, in full; several strategies add a limiter to it. */
extern const struct retry_rules advised_rules;

#define ADVISED_LIMITS                                                                             \
    .base_us = SECOND_US, .cap_us = 30 * SECOND_US, .max_attempts = 5, .max_elapsed_us = MINUTE_US
#define ADVISED_SETTINGS ADVISED_LIMITS, .jitter = RETRYLAB_JITTER_FULL
