/* libmicrohttpd on one thread, with what a mock needs on top: replies at a chosen time, paced
 * streams, true TCP resets, and notice of clients that hang up. It knows nothing of AI APIs. */
#pragma once

#include "common/error.h"
#include "common/file.h"
#include "common/headers.h"
#include "common/text.h"
#include "common/units.h"

#define MOST_BODY_BYTES (32 * MIB)

enum body_state { BODY_WHOLE, BODY_TOO_LARGE, BODY_NO_ROOM };

enum stream_state { STREAM_MORE, STREAM_END, STREAM_RESET };

struct http_exchange {
    /* The request. Its body is gone once `handle` returns. */
    const char *method;
    const char *path;
    struct text request_body;
    enum body_state body_state;

    /* The reply, which `handle` fills in. */
    int status; /* 0 resets the connection */
    struct headers headers;
    struct text body;
    bool streamed;
    int64_t due_us; /* monotonic; 0 is at once, and NEVER_US waits for the client to leave */

    void *state; /* the handler's `state_size` bytes, zeroed */
};

struct http_handler {
    void *context;
    size_t state_size;
    void (*handle)(void *context, struct http_exchange *exchange);

    /* A stream's `body` has gone out and `due_us` has come: refill the one and move the other. */
    enum stream_state (*continue_stream)(void *context, struct http_exchange *exchange);

    /* Once for each handled exchange. `delivered` is false if the client or the server left. */
    void (*finish)(void *context, struct http_exchange *exchange, bool delivered);

    /* The connection from this port of a client's has ended. */
    void (*closed)(void *context, int port);

    /* After each run. Returns the monotonic instant by which it must be called again. */
    int64_t (*tick)(void *context);

    bool intercepts; /* it answers for every host, as their proxy: see proxy.h */
};

struct http_server;

/* `host` is a numeric address or "localhost"; port 0 picks a free one. */
struct http_server *http_server_start(const char *host, int port,
                                      const struct http_handler *handler, struct error *error);
void http_server_stop(struct http_server *server);

/* "http://127.0.0.1:PORT" */
const char *http_server_url(const struct http_server *server);
bool http_server_is_loopback(const struct http_server *server);

/* proxy_add_variables, if it intercepts. */
void http_server_add_proxy_variables(const struct http_server *server, struct strings *variables);

/* Call http_server_run when the descriptor is readable or the wait has passed. */
int http_server_descriptor(const struct http_server *server);
int64_t http_server_wait_us(const struct http_server *server);
void http_server_run(struct http_server *server);

/* The `due_us` of an exchange that is waiting has changed. */
void http_exchange_wake(struct http_exchange *exchange);

/* In any letter case; NULL if absent. Only within `handle`. */
const char *http_request_header(const struct http_exchange *exchange, const char *name);
int http_client_port(const struct http_exchange *exchange);
