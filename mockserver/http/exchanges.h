/* A server's requests, from their first byte to the end of the reply. One that must wait is
 * suspended until its time comes or its client leaves. */
#pragma once

#include "common/heap.h"
#include "mockserver/http/http_server.h"

#include <microhttpd.h>

/* libmicrohttpd misses clients that left in two ways. It does not watch a suspended socket. And its
 * epoll is edge-triggered, so it misses a close that arrives together with the last bytes, and
 * would hold the socket until its idle timeout. So each socket is also watched here. */

#define LEAVERS_SWEEP_US (250 * MILLISECOND_US)

struct exchanges {
    struct http_handler handler;
    struct proxy *proxy; /* if it intercepts */
    int poller;          /* readable when exchanges_resume has work */
    struct peer *peers;  /* by socket */
    size_t peer_capacity;
    size_t leavers;
    int64_t next_sweep_us; /* monotonic */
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
void exchanges_on_connection(void *argument, struct MHD_Connection *connection, void **context,
                             enum MHD_ConnectionNotificationCode code);

/* Signals each leaver's socket afresh. Does nothing within LEAVERS_SWEEP_US of the last sweep. */
void exchanges_sweep(struct exchanges *exchanges);

/* Resumes those that are due, or whose clients left. */
void exchanges_resume(struct exchanges *exchanges);

/* Before the library is stopped, which aborts if a connection is suspended. */
void exchanges_stop(struct exchanges *exchanges);
void exchanges_free(struct exchanges *exchanges);
