/* Whether a quota is spent. After three refusals in a row, one call every few seconds probes it.
 *
 * A quota that has served this process may be back soon, as after a top-up. So calls retry and wait
 * for five minutes, as in an outage, and only then fail. They fail at once if it has never served,
 * or the server has named a long wait. */
#pragma once

#include "common/units.h"

/* Fewer would save a call or two, but hold the line on one odd reply. */
enum { REFUSALS_FOR_PROBING = 3 };
#define QUOTA_PROBE_US (4 * SECOND_US)
#define QUOTA_PATIENCE_US (5 * MINUTE_US)

/* Start from `{0}`. */
struct quota {
    int64_t refusals;     /* with no later request let through */
    int64_t last_refused; /* its number among our requests */
    int64_t since_us;
    bool is_spent;
};

static inline void quota_note_refusal(struct quota *quota, int64_t number, bool may_return,
                                      int64_t now_us) {
    quota->since_us = quota->refusals++ ? quota->since_us : now_us;
    quota->last_refused = larger(quota->last_refused, number);
    quota->is_spent = !may_return || now_us - quota->since_us >= QUOTA_PATIENCE_US;
}

static inline void quota_note_other_reply(struct quota *quota, int64_t number) {
    quota->refusals = number > quota->last_refused ? 0 : quota->refusals;
}

/* When the next request may go, after one at `sent_us`. */
static inline int64_t quota_probe_us(const struct quota *quota, int64_t sent_us, int64_t now_us) {
    return quota->refusals >= REFUSALS_FOR_PROBING ? sent_us + QUOTA_PROBE_US : now_us;
}
