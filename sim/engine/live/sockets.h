/* libcurl's multi-socket interface on a poller: a turn costs what is active, not what is open. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>

struct watch {
    unsigned events;    /* that the poller has for it; 0 if it is not there */
    bool is_wanted;     /* by libcurl, now */
    bool is_connection; /* and not a resolver's, which is closed without our hearing of it */
};

struct sockets {
    CURLM *multi;
    int poller;
    int64_t timer_us;      /* monotonic; when libcurl wants a turn */
    struct watch *watches; /* by socket */
    size_t capacity;
};

/* The struct must stay where it is until it is closed. */
void sockets_open(struct sockets *sockets);
void sockets_close(struct sockets *sockets);

/* Once for each handle, before it is first added. It must be freed before `sockets` is closed. */
void sockets_adopt(struct sockets *sockets, CURL *curl);

/* Waits for a socket, but not past `until_us` (monotonic), and lets libcurl work. */
void sockets_turn(struct sockets *sockets, int64_t until_us);
