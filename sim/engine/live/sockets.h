/* libcurl's multi-socket interface on a poller: a turn costs what is active, not what is open. */
#ifndef SIM_ENGINE_LIVE_SOCKETS_H
#define SIM_ENGINE_LIVE_SOCKETS_H

#include <curl/curl.h>
#include <stdint.h>

struct sockets {
    CURLM *multi;
    int poller;
    int64_t timer_us; /* monotonic; when libcurl wants a turn */
};

/* The struct must stay where it is until it is closed. */
void sockets_open(struct sockets *sockets);
void sockets_close(struct sockets *sockets);

/* Waits for a socket, but not past `until_us` (monotonic), and lets libcurl work. */
void sockets_turn(struct sockets *sockets, int64_t until_us);

#endif
