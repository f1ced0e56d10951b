/* Finds clients that left in the middle of a request. libmicrohttpd's epoll is edge-triggered, so
 * it misses a close that arrives together with the last bytes, and would hold the socket until its
 * idle timeout. */
#ifndef MOCKSERVER_HTTP_DISCONNECTS_H
#define MOCKSERVER_HTTP_DISCONNECTS_H

#include "common/units.h"

#define LEAVERS_SWEEP_US (250 * MILLISECOND_US)

struct disconnects {
    int poller;
    int64_t next_sweep_us; /* monotonic */
};

void disconnects_open(struct disconnects *disconnects);
void disconnects_close(const struct disconnects *disconnects);

void disconnects_watch(const struct disconnects *disconnects, int socket);
void disconnects_forget(const struct disconnects *disconnects, int socket);

/* Signals each such socket afresh. Does nothing within LEAVERS_SWEEP_US of the last sweep. */
void disconnects_sweep(struct disconnects *disconnects);

#endif
