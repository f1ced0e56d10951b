/* How many calls a process may have in flight.
 *
 * A server that queues refuses nothing, and does harm only when a wait outlasts the timeout. By
 * Little's law a call waits (in flight) / (answers a second), so that is kept to 0.4 of the
 * timeout. The rule holds for any number of processes, since each counts its own answers.
 *
 * Slow answers say nothing for a long while, and must not hold calls back. So until a call has
 * timed out, 16 + 100 x (the seconds of the quickest answer) may be in flight in any case.
 *
 * A server that refuses what it has no slot for shows its capacity: the calls that it still holds.
 * After s successes or seconds, capacity + (s / period)^4 are allowed, which stays flat for a while
 * and then rises fast. The period is short at first, since an outage looks the same, and grows each
 * time that the capacity has held for a whole period. */
#ifndef STRATEGIES_PERMITS_H
#define STRATEGIES_PERMITS_H

#include "common/history.h"

#include <stdbool.h>

/* Start from `{0}`. */
struct permits {
    struct history answers;
    int64_t quickest_us; /* 0 before the first answer */
    int64_t timeout_us;  /* 0 until a call has timed out */
    int64_t capacity;    /* 0: none was met */
    int64_t met_us;
    int64_t successes; /* since then */
    double period;
};

/* `age_us` is the process's, and `timeout_us` the one that it was given. */
double permits_allowed(struct permits *permits, int64_t now_us, int64_t age_us, int64_t timeout_us);

void permits_note_answer(struct permits *permits, int64_t now_us, int64_t took_us);

/* Overloads persist, with `held` calls in flight. */
void permits_note_capacity(struct permits *permits, int64_t now_us, int64_t held);

#endif
