/* The classes of failure that retry rules tell apart. A rule is a set of them. */
#pragma once

#include "include/retrylab.h"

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
