/* What retry strategies are built from: classes of failure, hints, waits and the ordinary loop. */
#pragma once

#include "common/units.h"
#include "include/retrylab.h"

/* The classes of failure that retry rules tell apart. A rule is a set of them. */
enum failure {
    FAILURE_LIMIT = 1 << 0, /* a 429 that waiting cures, slow_down included */
    FAILURE_QUOTA = 1 << 1,
    FAILURE_TOO_LARGE = 1 << 2,
    FAILURE_SERVER = 1 << 3, /* 500, 502, 503, 504 */
    FAILURE_529 = 1 << 4,
    FAILURE_OTHER_5XX = 1 << 5,
    FAILURE_400_TO_407 = 1 << 6,
    FAILURE_408 = 1 << 7,
    FAILURE_409 = 1 << 8,
    FAILURE_OTHER_STATUS = 1 << 9,
    FAILURE_CONNECTION = 1 << 10,   /* reset or timed out before a status line */
    FAILURE_STREAM_EMPTY = 1 << 11, /* a 200 that broke before any output */
    FAILURE_STREAM_BEGUN = 1 << 12, /* a 200 that broke after some */
    FAILURE_NOT_SENT = 1 << 13,

    FAILURE_ANY = (1 << 14) - 1,
    FAILURE_STREAM = FAILURE_STREAM_EMPTY | FAILURE_STREAM_BEGUN,
    FAILURE_429 = FAILURE_LIMIT | FAILURE_QUOTA | FAILURE_TOO_LARGE,
    FAILURE_5XX = FAILURE_SERVER | FAILURE_529 | FAILURE_OTHER_5XX,
    FAILURE_AS_SDKS = FAILURE_429 | FAILURE_5XX | FAILURE_408 | FAILURE_409 | FAILURE_CONNECTION,

    /* Waiting can cure it, and sending again repeats no output. */
    FAILURE_TEMPORARY = FAILURE_LIMIT | FAILURE_SERVER | FAILURE_529 | FAILURE_CONNECTION |
                        FAILURE_STREAM_EMPTY | FAILURE_NOT_SENT,
};

/* 0 for a success. */
unsigned failure_of(const struct retrylab_reply *reply);

/* A hint says how long to wait. These are the forms read; retry-after-ms outranks Retry-After. */
enum hint_forms {
    READS_SECONDS = 1 << 0,
    READS_MS = 1 << 1,
    READS_DATE_BY_OWN_CLOCK = 1 << 2,
    READS_DATE_BY_SERVER = 1 << 3, /* against the reply's Date, so a wrong clock does no harm */

    /* JavaScript's habits. */
    READS_LEADING_NUMBER = 1 << 4, /* "6m0s" is 6 s */
    READS_NONSENSE_AS_ZERO = 1 << 5,
    SKIPS_ZERO_MS = 1 << 6, /* when there is a Retry-After too */

    READS_AS_SDKS = READS_SECONDS | READS_MS | READS_DATE_BY_OWN_CLOCK,
    READS_ALL = READS_SECONDS | READS_MS | READS_DATE_BY_SERVER,
};

/* False without a hint in one of these forms. The hint may be negative. */
bool hint_find(const struct retrylab_reply *reply, unsigned forms, int64_t *hint_us);

/* Waits that double. With n = 0 for the first retry and v = min(cap, base x 2^n):
 *
 *   none        v             equal    U(v/2, v)        double        U(v, 2v)
 *   full        U(0, v)       quarter  U(0.75v, v)      decorrelated  min(cap, U(base, 3 x last))
 *   above-base  U(base, v)    fifth    U(0.8v, 1.2v)
 *
 * Doubling thins retries out; jitter keeps clients that failed together from returning together.
 * full, equal and decorrelated are from Marc Brooker, "Exponential Backoff And Jitter" (AWS, 2015).
 * The others are those of particular libraries. `last_us` is the call's previous wait, or 0. */
int64_t backoff_us(const struct retrylab_call *call, int64_t last_us);

/* U(least, most) */
int64_t uniform_us(const struct retrylab_call *call, int64_t least_us, int64_t most_us);

/* The ordinary retry loop, as data: which failures it retries, and how it treats a hint. Most
 * strategies are this with their own rules and settings. */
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
