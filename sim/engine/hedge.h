/* A hedge is one more attempt beside one that has had no first byte for a while (Dean and Barroso,
 * "The Tail at Scale"). The first whole answer wins, and the other attempt is cancelled. With S(t)
 * the chance of no answer by t, a hedge at d makes 1 + S(d) calls, and leaves a tail of S(t) S(t -
 * d).
 *
 * It goes below the strategy, which sees the pair as one attempt. So it waits in no line, and does
 * not count towards max_attempts. */
#pragma once

#include "sim/engine/job.h"

/* The job has just sent an attempt. */
void hedge_arm(struct run *run, struct job *job);

/* The job's alarm has rung with that attempt in flight. */
void hedge_send(struct run *run, struct job *job);

/* An attempt has ended. False while the other may still win; otherwise its reply is now the one for
 * the strategy. */
bool hedge_settle(struct run *run, struct attempt *attempt);
