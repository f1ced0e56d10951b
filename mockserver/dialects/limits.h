/* The kinds of limit that providers have, and the ways in which they count them. */
#pragma once

#include "common/units.h"

#include <stdbool.h>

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
