/* Whether a quota is spent. After three refusals in a row, one call every few seconds probes it.
 *
 * A quota that has served this process, or holds an earlier request, may be back soon, as after a
 * top-up. So calls retry and wait for five minutes, as in an outage, and only then fail. A refusal
 * is final at once if the quota has never served, or the server has named a long wait.
 *
 * To fail a call unsent cannot be undone, and takes more evidence: a further refusal for each
 * earlier request, up to 50 in all; one of them of a call no larger; and no request in flight that
 * might yet succeed. */
#pragma once

#include "common/units.h"

/* Fewer would save a call or two, but hold the line on one odd reply. */
enum { REFUSALS_FOR_PROBING = 3, MOST_REFUSALS = 50 };
#define QUOTA_PROBE_US (4 * SECOND_US)
#define QUOTA_PATIENCE_US (5 * MINUTE_US)

/* Start from `{0}`. */
struct quota {
    int64_t refusals;      /* with no request let through since the first */
    int64_t first_refused; /* its number among our requests */
    int64_t least_tokens;
    int64_t since_us;
    bool is_spent;
};

static inline void quota_note_refusal(struct quota *quota, int64_t number, int64_t tokens,
                                      bool may_return, int64_t now_us) {
    if (!quota->refusals) {
        *quota =
            (struct quota){.first_refused = number, .least_tokens = tokens, .since_us = now_us};
    }
    quota->refusals++;
    quota->least_tokens = smaller(quota->least_tokens, tokens);
    quota->is_spent = !may_return || now_us - quota->since_us >= QUOTA_PATIENCE_US;
}

static inline void quota_note_other_reply(struct quota *quota, int64_t number) {
    quota->refusals = number > quota->first_refused ? 0 : quota->refusals;
}

/* Whether a call of this size may only go as a probe. */
static inline bool quota_holds(const struct quota *quota, int64_t tokens) {
    if (!quota->is_spent) {
        return quota->refusals >= REFUSALS_FOR_PROBING;
    }
    int64_t needed = smaller(MOST_REFUSALS, REFUSALS_FOR_PROBING + quota->first_refused - 1);
    return quota->refusals >= needed && tokens >= quota->least_tokens;
}
