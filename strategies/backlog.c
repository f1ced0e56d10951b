#include "strategies/backlog.h"

#include "common/units.h"

#include <math.h>

#define MOST_BACKLOG_S 350.0
#define MOST_CREDIT_S 150.0
#define WEIGHT_OF_IDLE 0.8
#define WEIGHT_OF_CREDIT 6.0
/* Each attempt beyond these counts for more, until the line has just taken over. */
enum { ATTEMPTS_OF_A_BLIP = 4 };
#define BACKLOG_AN_ATTEMPT_S 4.0
#define MOST_FROM_ATTEMPTS_S 20.0

bool backlog_is_arrival(const struct backlog *backlog, const struct retrylab_call *call) {
    return !call->attempts && call->queued_us > backlog->ended_us + MILLISECOND_US;
}

bool backlog_note_call(struct backlog *backlog, const struct retrylab_call *call,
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

void backlog_note_failure(struct backlog *backlog, int64_t attempts) {
    double added_s = BACKLOG_AN_ATTEMPT_S * (double)(attempts - ATTEMPTS_OF_A_BLIP);
    backlog->seconds =
        fmax(backlog->seconds, fmin(MOST_FROM_ATTEMPTS_S, backlog->seconds + added_s));
}
