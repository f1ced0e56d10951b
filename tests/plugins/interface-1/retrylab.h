/* The interface of a retry strategy, for the built-in ones and for plug-ins alike.
 *
 * A strategy is a pure state machine: it does no I/O, reads no clock and keeps no globals. It is
 * asked two questions, "may this call go now?" and "this attempt failed, what next?", and sees only
 * what the wire carries. The host counts attempts, enforces max_attempts, max_elapsed, timeout and
 * concurrency, and keeps waiting calls in line. Times are whole microseconds from the run's start.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Changes whenever a struct or an enum here does. */
#define RETRYLAB_INTERFACE_VERSION 1

#define RETRYLAB_SECOND_US INT64_C(1000000)

enum retrylab_ending {
    RETRYLAB_COMPLETE,     /* a whole reply, of any status */
    RETRYLAB_RESET,        /* the connection broke */
    RETRYLAB_TIMED_OUT,    /* status is 200 if a stream had begun, otherwise 0 */
    RETRYLAB_STREAM_CUT,   /* a 200 stream stopped before its last event */
    RETRYLAB_STREAM_ERROR, /* a 200 stream carried an error event */
    RETRYLAB_NOT_SENT,     /* a wrapped strategy refused the call, or its deadline passed */
};

/* What a refusal's body says. It is a 429, or a dialect's own status for the last two. */
enum retrylab_code {
    RETRYLAB_NO_CODE,
    RETRYLAB_REQUEST_LIMIT,
    RETRYLAB_TOKEN_LIMIT,
    RETRYLAB_SLOW_DOWN,
    RETRYLAB_QUOTA,
    RETRYLAB_TOO_LARGE,
};

/* UNREADABLE leaves in `retry_after_us` the number that the value starts with, or 0. */
enum retrylab_hint { RETRYLAB_NO_HINT, RETRYLAB_SECONDS, RETRYLAB_DATE, RETRYLAB_UNREADABLE };

enum retrylab_should_retry { RETRYLAB_UNSAID, RETRYLAB_DO_RETRY, RETRYLAB_DO_NOT_RETRY };

/* The rate-limit headers. `limit` is 0 when they were not sent. */
struct retrylab_allowance {
    int64_t limit;
    int64_t remaining;
    int64_t reset_us; /* until the allowance is full again */
};

struct retrylab_reply {
    int status; /* 0 when no status line arrived */
    enum retrylab_ending ending;
    enum retrylab_code code;
    enum retrylab_should_retry should_retry; /* x-should-retry */
    enum retrylab_hint retry_after;
    bool has_retry_after_ms;
    int64_t retry_after_us;    /* a date is measured against the client's clock; may be negative */
    int64_t date_lag_us;       /* add this to measure a date against the reply's Date instead */
    int64_t retry_after_ms_us; /* retry-after-ms */
    struct retrylab_allowance requests;
    struct retrylab_allowance tokens;
    int64_t output_tokens; /* delivered, even by a stream that then broke */
};

enum retrylab_jitter {
    RETRYLAB_JITTER_NONE,
    RETRYLAB_JITTER_FULL,
    RETRYLAB_JITTER_EQUAL,
    RETRYLAB_JITTER_DECORRELATED,
    RETRYLAB_JITTER_QUARTER,
    RETRYLAB_JITTER_DOUBLE,
    RETRYLAB_JITTER_ABOVE_BASE,
    RETRYLAB_JITTER_FIFTH,
};

/* What a scenario can change. */
struct retrylab_settings {
    int64_t base_us;
    int64_t cap_us;
    int jitter; /* enum retrylab_jitter */
    int64_t max_attempts;
    int64_t max_elapsed_us; /* 0: no limit. Time spent in `admit` is not counted. */
    int64_t timeout_us;     /* per attempt; 0: 600 s */
    int64_t concurrency;    /* calls in flight at once in a process; 0: no limit */
    int64_t rpm;            /* for a strategy that is told its limits; 0: none */
    int64_t tpm;
    bool shared; /* all processes have one state and one line */
};

struct retrylab_call {
    int64_t now_us;
    const struct retrylab_settings *settings;
    const void *rules; /* the strategy's own */
    void *job;         /* `job_size` bytes, zeroed when the call begins */
    void *process;     /* `process_size` bytes, zeroed when the run begins */
    int64_t attempts;  /* made so far for this call */
    int64_t in_flight; /* the process's other admitted calls */
    int64_t in_line;   /* the process's other calls that wait to be admitted */
    int64_t workers;   /* of the process; 0: no limit */
    int64_t queued_us; /* when this attempt joined the line */
    int64_t sent_us;   /* when this attempt was admitted */
    int64_t tokens;    /* the most that the provider's documented rule charges for it */
    uint64_t *random;  /* for retrylab_uniform */
};

enum retrylab_action {
    RETRYLAB_SEND,
    RETRYLAB_WAIT,       /* until `until_us` */
    RETRYLAB_PARK,       /* `admit` only: until another call's attempt ends */
    RETRYLAB_STEP_ASIDE, /* `admit` only: count as in flight, and ask again at `until_us` */
    RETRYLAB_GIVE_UP,    /* for `reason` */
};

enum retrylab_reason {
    RETRYLAB_MAX_ATTEMPTS,
    RETRYLAB_MAX_ELAPSED,
    RETRYLAB_NOT_RETRYABLE,
    RETRYLAB_HINT_TOO_LONG,
    RETRYLAB_RETRY_BUDGET,
    RETRYLAB_REFUSED_LOCALLY,
    RETRYLAB_DEADLINE,
};

struct retrylab_step {
    enum retrylab_action action;
    enum retrylab_reason reason;
    int64_t until_us;
};

/* Every function is optional. */
struct retrylab_strategy {
    const char *name;
    const char *summary;
    const char *source; /* whose behaviour this is, and which version */
    const char *wraps;  /* each attempt is a whole call to the strategy of this name */
    struct retrylab_settings settings;
    const void *rules;
    size_t job_size;
    size_t process_size;

    /* May the call at the head of the line go? After WAIT or PARK it is also asked again whenever
     * an attempt ends. Default: SEND. */
    struct retrylab_step (*admit)(const struct retrylab_call *call);

    /* Sees the end of every admitted attempt, good or bad. */
    void (*observe)(const struct retrylab_call *call, const struct retrylab_reply *reply);

    /* An attempt failed and more are allowed: WAIT, SEND or GIVE_UP. Default: GIVE_UP. */
    struct retrylab_step (*retry)(const struct retrylab_call *call,
                                  const struct retrylab_reply *reply);

    /* Frees what the process's state points to. */
    void (*close)(void *process);
};

struct retrylab_plugin {
    int version;
    const struct retrylab_strategy *const *strategies; /* ends in NULL */
};

/* Once in a plug-in: RETRYLAB_PLUGIN(&one_strategy, &another); */
#define RETRYLAB_PLUGIN(...)                                                                       \
    __attribute__((visibility("default"))) const struct retrylab_plugin retrylab_plugin = {        \
        RETRYLAB_INTERFACE_VERSION, (const struct retrylab_strategy *const[]){__VA_ARGS__, NULL}}

static inline bool retrylab_succeeded(const struct retrylab_reply *reply) {
    return reply->ending == RETRYLAB_COMPLETE && reply->status >= 200 && reply->status < 300;
}

/* The next 64 bits of a seeded stream: a Weyl sequence through the SplitMix64 mixer. */
static inline uint64_t retrylab_random(uint64_t *stream) {
    uint64_t bits = *stream += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* In [0, 1). */
static inline double retrylab_uniform(uint64_t *stream) {
    return (double)(int64_t)(retrylab_random(stream) >> 11) * 0x1p-53;
}

static inline struct retrylab_step retrylab_send(void) {
    return (struct retrylab_step){.action = RETRYLAB_SEND};
}

static inline struct retrylab_step retrylab_wait_until(int64_t until_us) {
    return (struct retrylab_step){.action = RETRYLAB_WAIT, .until_us = until_us};
}

static inline struct retrylab_step retrylab_park(void) {
    return (struct retrylab_step){.action = RETRYLAB_PARK};
}

static inline struct retrylab_step retrylab_give_up(enum retrylab_reason reason) {
    return (struct retrylab_step){.action = RETRYLAB_GIVE_UP, .reason = reason};
}
