/* Runs one kind of traffic, an event at a time. Each file calls only those below it:
 *
 *   loop.c       moves drivers through virtual time, or along the wall clock
 *   driver.c     takes the next event: an arrival or an alarm
 *   workers.c    gives a job to a free worker, or keeps it in a backlog
 *   call.c       takes a job through the layers of its strategy
 *   hedge.c      sends a second attempt beside a slow one
 *   route.c      picks endpoints
 *   in_flight.c  sends, ends and cancels attempts, over a transport
 *   job.c        makes a job, and counts it when it ends
 *
 * Events at one instant run in the order in which they were scheduled; arrivals count as scheduled
 * before the run. */
#pragma once

#include "sim/engine/traffic.h"
#include "sim/engine/transport.h"

struct driver;

/* `error` gets the reason when a step fails. */
struct driver *driver_open(const struct traffic *traffic, struct transport *transport,
                           struct error *error);

/* Cancels the attempts that are still in flight, so close the transport after it. */
void driver_close(struct driver *driver);

bool driver_finished(const struct driver *driver);

/* When its next event is due; NEVER_US without one. */
int64_t driver_next_us(struct driver *driver);

/* That event is a job that will find no free worker, so it does no harm by running late. */
bool driver_next_only_queues(struct driver *driver);

/* Runs that event, at its time or later. */
bool driver_step(struct driver *driver, int64_t now_us);

/* Under virtual time, with no other driver on the transport: runs up to so many events. */
bool driver_run_alone(struct driver *driver, int64_t most_events);

/* On the wall clock: the transport has yet to deliver some attempt. */
bool driver_is_awaiting(const struct driver *driver);
