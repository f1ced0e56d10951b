/* Finds clients that left in the middle of a request. libmicrohttpd's epoll is edge-triggered, so
 * it misses a close that arrives together with the last bytes, and would hold the socket until its
 * idle timeout. */
#ifndef MOCKSERVER_LEAVERS_H
#define MOCKSERVER_LEAVERS_H

#include "common/units.h"

#define LEAVERS_SWEEP_US (250 * MILLISECOND_US)

struct leavers {
    int epoll;
    int64_t next_sweep_us; /* monotonic */
};

void leavers_open(struct leavers *leavers);
void leavers_close(const struct leavers *leavers);

void leavers_watch(const struct leavers *leavers, int socket);
void leavers_forget(const struct leavers *leavers, int socket);

/* Signals each such socket afresh. Does nothing within LEAVERS_SWEEP_US of the last sweep. */
void leavers_sweep(struct leavers *leavers);

#endif
