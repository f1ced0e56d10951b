/* Finds clients that left, which libmicrohttpd misses in two ways. It does not watch a suspended
 * socket. And its epoll is edge-triggered, so it misses a close that arrives together with the last
 * bytes, and would hold the socket until its idle timeout. */
#pragma once

#include "common/units.h"

#include <stdbool.h>
#include <stddef.h>

#define LEAVERS_SWEEP_US (250 * MILLISECOND_US)

struct peer {
    bool has_left;
    void *waiter; /* if not NULL, it is told when the peer leaves */
};

struct disconnects {
    int poller;         /* readable when disconnects_notice has work */
    struct peer *peers; /* by socket */
    size_t capacity;
    size_t leavers;
    int64_t next_sweep_us; /* monotonic */
};

void disconnects_open(struct disconnects *disconnects);
void disconnects_close(const struct disconnects *disconnects);

void disconnects_watch(struct disconnects *disconnects, int socket);
void disconnects_forget(struct disconnects *disconnects, int socket);

void disconnects_notice(struct disconnects *disconnects, void (*tell)(void *waiter));

/* Signals each leaver's socket afresh. Does nothing within LEAVERS_SWEEP_US of the last sweep. */
void disconnects_sweep(struct disconnects *disconnects);
