/* The one measure of evidence that `adaptive` learns by: the seconds for which calls have lately
 * been held, less a part of those for which none waited. At 0 all that was learned is forgotten.
 *
 * Below 0 it is a service's credit, and its calls are left to retry as the SDK's would. Holding a
 * batch costs nothing while the limit is full, since its calls wait either way. Holding a service
 * delays calls that would have passed. They differ in how calls come: a batch sends its next call
 * when a reply ends the last, and a service's arrive by themselves. So only an arrival earns credit
 * for the time before it. A retry spends that time, and a call that keeps failing spends far more.
 */
#pragma once

#include "common/units.h"
#include "include/retrylab.h"

#include <math.h>

/* Start from `{0}`, with `asked_us` and `held_until_us` at the first call. */
struct backlog {
    double seconds;
    int64_t asked_us;
    int64_t held_until_us; /* by the last answer: a call that jumps the line finds it not empty */
    int64_t ended_us;      /* when a call last ended, which may have freed a worker */
};

#define MOST_BACKLOG_S 350.0
#define MOST_CREDIT_S 150.0
#define WEIGHT_OF_IDLE 0.8
#define WEIGHT_OF_CREDIT 6.0
/* Each attempt beyond these counts for more, until the line has just taken over. */
enum { ATTEMPTS_OF_A_BLIP = 4 };
#define BACKLOG_AN_ATTEMPT_S 4.0
#define MOST_FROM_ATTEMPTS_S 20.0

/* Whether this is a new call that no reply has just set off. */
static inline bool backlog_is_arrival(const struct backlog *backlog,
                                      const struct retrylab_call *call) {
    return !call->attempts && call->queued_us > backlog->ended_us + MILLISECOND_US;
}

/* The head of the line asks to go. True if the line had emptied, and no backlog is left. */
static inline bool backlog_note_call(struct backlog *backlog, const struct retrylab_call *call,
                                     int64_t paused_until_us) {
    int64_t idle_us = larger(0, call->queued_us - larger(backlog->held_until_us, paused_until_us));
    double held_s = fmin(MOST_BACKLOG_S,
                         backlog->seconds + seconds_of(call->now_us - backlog->asked_us - idle_us));
    double free_s = seconds_of(idle_us) - fmax(0, held_s) / WEIGHT_OF_IDLE;
    backlog->asked_us = call->now_us;
    if (!idle_us || free_s < 0) {
        backlog->seconds = held_s - WEIGHT_OF_IDLE * seconds_of(idle_us);
        return false;
    }
    double earned_s =
        (call->attempts ? -1 : backlog_is_arrival(backlog, call) * WEIGHT_OF_CREDIT) * free_s;
    backlog->seconds = fmax(-MOST_CREDIT_S, fmin(0, fmin(0, held_s) - earned_s));
    return true;
}

/* A call has failed for the `attempts`th time. */
static inline void backlog_note_failure(struct backlog *backlog, int64_t attempts) {
    double added_s = BACKLOG_AN_ATTEMPT_S * (double)(attempts - ATTEMPTS_OF_A_BLIP);
    backlog->seconds =
        fmax(backlog->seconds, fmin(MOST_FROM_ATTEMPTS_S, backlog->seconds + added_s));
}
