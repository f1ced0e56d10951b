/* A server's requests, from their first byte to the end of the reply. One that must wait is
 * suspended until its time comes or its client leaves. */
#pragma once

#include "common/heap.h"
#include "common/units.h"
#include "mockserver/http/http_server.h"

#include <microhttpd.h>

/* Finds clients that left, which libmicrohttpd misses in two ways. It does not watch a suspended
 * socket. And its epoll is edge-triggered, so it misses a close that arrives together with the last
 * bytes, and would hold the socket until its idle timeout. */

#define LEAVERS_SWEEP_US (250 * MILLISECOND_US)

struct peer {
    bool has_left;
    struct slot *waiter; /* if not NULL, it is resumed when the peer leaves */
};

struct disconnects {
    int poller;         /* readable when exchanges_resume has work */
    struct peer *peers; /* by socket */
    size_t capacity;
    size_t leavers;
    int64_t next_sweep_us; /* monotonic */
};

void disconnects_watch(struct disconnects *disconnects, int socket);
void disconnects_forget(struct disconnects *disconnects, int socket);

/* Signals each leaver's socket afresh. Does nothing within LEAVERS_SWEEP_US of the last sweep. */
void disconnects_sweep(struct disconnects *disconnects);

struct exchanges {
    struct http_handler handler;
    struct disconnects disconnects;
    struct heap timers;
    int64_t timers_paused_until_us;
    struct slot *free_slots;
    struct slot *made_slots;
    size_t suspended;
    size_t request_bytes; /* of the bodies that are still arriving */
    size_t reply_bytes;
    bool stopping;
    bool run_again; /* the library has work that no socket will signal */
};

/* libmicrohttpd's callbacks. Their argument is the struct. */
enum MHD_Result exchanges_on_request(void *argument, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *upload, size_t *upload_bytes, void **slot_pointer);
void exchanges_on_completed(void *argument, struct MHD_Connection *connection, void **slot_pointer,
                            enum MHD_RequestTerminationCode code);

/* Resumes those that are due, or whose clients left. */
void exchanges_resume(struct exchanges *exchanges);

/* The monotonic instant at which the next is due, or NEVER_US. */
int64_t exchanges_due_us(const struct exchanges *exchanges);

/* Before the library is stopped, which aborts if a connection is suspended. */
void exchanges_stop(struct exchanges *exchanges);
void exchanges_free(struct exchanges *exchanges);

/* The client's. */
int connection_port(struct MHD_Connection *connection);
