/* What a client sent in the last 60 s. Never more than the limit in any 60 s is safe under a
 * bucket, a sliding window and a fixed one alike. */
#pragma once

#include "common/history.h"
#include "common/units.h"

/* On the wall clock a wake-up comes a little late. A pacer makes up for this much. */
#define CATCH_UP_US (50 * MILLISECOND_US)

static inline int64_t trailing_sum(struct history *sent, int64_t now_us) {
    history_forget_until(sent, now_us - MINUTE_US);
    return history_sum(sent);
}

static inline int64_t trailing_sum_after(const struct history *sent, int64_t from_us,
                                         int64_t now_us) {
    return history_sum_after(sent, larger(from_us, now_us - MINUTE_US));
}

/* When `amount` more would keep the sum within `limit`, or else the minute would be empty. */
static inline int64_t trailing_fits_at_us(struct history *sent, int64_t now_us, int64_t limit,
                                          int64_t amount) {
    int64_t room = larger(0, limit - amount);
    return trailing_sum(sent, now_us) <= room ? now_us
                                              : history_time_leaving(sent, room) + MINUTE_US;
}
