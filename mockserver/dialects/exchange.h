/* One request and how it ended, in terms that the provider, the engines and the reports share. */
#pragma once

#include "common/units.h"
#include "include/retrylab.h"

#define MOST_TOKENS INT64_C(100000000)

/* A timer can fire a little early, so a retry this much before its hint is on time. More would
 * excuse clients that round a hint down. */
#define HINT_GRACE_US (50 * MILLISECOND_US)

struct dialect;
struct ticket;

/* Azure's weight for GPT-4.1's output. Other models have others. */
enum { PROVISIONED_OUTPUT_RATE = 4 };

/* What a scenario says in place of the dialect's own way to charge tokens. */
struct charging {
    int32_t output_rate; /* 0 for the dialect's */
    bool provisioned;
};

struct request {
    uint64_t job; /* with `attempt`, seeds the request's random draws */
    uint64_t attempt;
    const struct dialect *dialect;
    bool stream;
    bool ignores_rate_headers; /* so the memory engine need not work them out */
    int64_t input_tokens;      /* with cache writes, and without cache reads */
    int64_t cached_tokens;     /* cache reads */
    int64_t output_tokens;
    int64_t max_tokens;
    const char *model; /* may be NULL */
    const char *path;  /* NULL for the one that the engines call */
    struct charging charging;
};

/* What a served request costs against tpm in the end, and what of that is taken on arrival. */
int64_t request_charge(const struct request *request);
int64_t request_reservation(const struct request *request);

/* What an output token costs where a reservation is settled at the end, or else 0. */
int64_t request_output_rate(const struct request *request);
bool request_pays_as_produced(const struct request *request);

enum cause {
    CAUSE_OK,
    CAUSE_RATE_LIMIT,
    CAUSE_SLOW_DOWN,
    CAUSE_QUOTA,
    CAUSE_TOO_LARGE,
    CAUSE_400,
    CAUSE_401,
    CAUSE_500,
    CAUSE_502,
    CAUSE_503,
    CAUSE_504,
    CAUSE_529,
    CAUSE_OTHER_STATUS,
    CAUSE_RESET,
    CAUSE_TIMEOUT,
    CAUSE_STREAM_CUT,
    CAUSE_STREAM_ERROR,
    CAUSE_NOT_SENT,
    CAUSE_COUNT
};

extern const char *const cause_names[CAUSE_COUNT + 1];

/* 0 where no status line is sent. */
int cause_status(enum cause cause);
enum cause cause_of_status(int status);
enum cause cause_of_reply(const struct retrylab_reply *reply);

/* Whether one of the limits can be named for it. */
static inline bool cause_is_limit(enum cause cause) {
    return cause == CAUSE_RATE_LIMIT || cause == CAUSE_TOO_LARGE;
}

static inline bool cause_is_429(enum cause cause) {
    return cause >= CAUSE_RATE_LIMIT && cause <= CAUSE_TOO_LARGE;
}

/* An attempt as its client saw it. Only `reply` reaches the strategy. */
struct outcome {
    struct retrylab_reply reply;
    int64_t delay_us;      /* from sending to the end; NEVER_US for a hang or a stall */
    int64_t first_byte_us; /* from sending to the status line */
    int64_t per_token_us;
    struct ticket *ticket; /* under virtual time, at a server with a queue */
    bool injected;         /* by a fault or a script, not by a limit */
    int refused_by;        /* 1 + the enum limit, or 0; UNSET from a server that is not ours */
};

/* The kinds of limit that providers have, and the ways in which they count them. */

enum limit {
    LIMIT_RPM,
    LIMIT_TPM,
    LIMIT_ITPM,
    LIMIT_OTPM,
    LIMIT_RPD,
    LIMIT_TPD,
    LIMIT_SLICE, /* plus one of the per-minute limits: its share of `enforce_per` */
    LIMIT_COUNT = LIMIT_SLICE + LIMIT_RPD
};

enum window { WINDOW_BUCKET, WINDOW_SLIDING, WINDOW_FIXED, WINDOW_COUNT };

extern const char *const window_names[WINDOW_COUNT + 1];

/* How a provider counts its limits. */
struct counting {
    enum window window;
    int64_t slice_us;   /* each such span is held to its share of the minute; UNSET for none */
    bool slices_tokens; /* or only requests */
};

/* A bucket that holds a minute's worth and refills steadily. */
extern const struct counting token_bucket;

/* Counts that are cleared each minute and each day. */
extern const struct counting fixed_windows;

/* The limit that a slice is a share of, or the limit itself. */
static inline enum limit limit_whole(enum limit limit) {
    return limit < LIMIT_SLICE ? limit : limit - LIMIT_SLICE;
}

static inline bool limit_counts_requests(enum limit limit) {
    return (1 << LIMIT_RPM | 1 << LIMIT_RPD | 1 << (LIMIT_SLICE + LIMIT_RPM)) >> limit & 1;
}
