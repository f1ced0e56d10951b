/* A job's attempts in flight. Each has its own alarm, so a job may have several, and each ends in
 * one of two ways: its alarm rings and its reply is counted, or it is cancelled. */
#pragma once

#include "sim/engine/job.h"

/* Sends the job's request once more. NULL if the transport fails, and the run with it. */
struct attempt *in_flight_send(struct run *run, struct job *job, size_t endpoint);

/* The transport has filled in the outcome: sets the attempt's alarm. */
void in_flight_deliver(struct attempt *attempt);

/* Under virtual time: the work of an attempt that was in a queue begins. */
void in_flight_start(struct ticket *ticket);

bool in_flight_has_first_byte(const struct attempt *attempt);

/* Its alarm rang. Counts the reply, and notes it as the job's latest. */
void in_flight_end(struct attempt *attempt);

/* Hangs up. The alarm will not ring, and the attempt is counted without a reply. */
void in_flight_cancel(struct attempt *attempt);

/* After either of those, once nothing points into the attempt. */
static inline void in_flight_release(struct attempt *attempt) {
    pool_give_back(&attempt->run->attempts, attempt);
}
