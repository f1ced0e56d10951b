#include "mockserver/http/http_server.h"

#include "common/heap.h"
#include "common/memory.h"
#include "mockserver/http/disconnects.h"
#include "mockserver/http/proxy.h"
#include "platform/clock.h"
#include "platform/network.h"
#include "platform/poller.h"
#include "platform/socket.h"
#include "platform/system.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 65536,
    SPARE_DESCRIPTORS = 32,
    IDLE_SECONDS = 120,
    PAUSE_US_PER_SUSPENDED = 1, /* see resume_due */
    CONNECTION_BYTES = 16384,   /* holds the request's and the reply's headers */
    SMALL_BODY_BYTES = 8192,    /* always has room, and its buffer is kept for the next exchange */
};
#define MOST_BUFFERED_BYTES (256 * MIB)

/* Slots are reused but never freed while the server runs, so a stale timer can point to one. */
struct slot {
    struct http_exchange exchange; /* first, so that each can be cast to the other */
    struct http_server *server;
    struct MHD_Connection *connection;
    struct slot *next_free;
    struct slot *next_made;
    uint64_t timer; /* the order of its entry in `timers`, or 0 */
    size_t sent_bytes;
    size_t held_bytes; /* of the reply, counted in `reply_bytes` */
    bool handled;
    bool suspended;
    bool abandoned;
    bool was_reset;
};

struct http_server {
    struct http_handler handler;
    struct listener listener;
    struct proxy *proxy;           /* if it intercepts */
    struct MHD_Daemon *daemons[2]; /* plain, and with a proxy, TLS */
    size_t daemon_count;
    bool selects; /* the library has no epoll here */
    fd_set selected;
    int poller; /* the daemons' epolls or else `selected`, and each suspended socket */
    struct disconnects disconnects;
    struct heap timers;
    int64_t timers_paused_until_us;
    int64_t tick_us; /* 0 before the first */
    struct slot *free_slots;
    struct slot *made_slots;
    size_t suspended;
    size_t request_bytes; /* of the bodies that are still arriving */
    size_t reply_bytes;
    bool stopping;
    bool run_again;
};

static int socket_of(const struct slot *slot) {
    return MHD_get_connection_info(slot->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* The library does not watch a suspended socket, so a hang-up would go unnoticed. */
static bool suspend_unless_due(struct slot *slot) {
    struct http_server *server = slot->server;
    int64_t due_us = slot->exchange.due_us;
    if (due_us == 0 || due_us <= monotonic_now_us()) {
        return false;
    }
    poller_add(server->poller, socket_of(slot), POLLER_HANG_UP, (union poller_tag){slot});
    slot->timer = due_us < NEVER_US ? heap_push(&server->timers, due_us, slot) : 0;
    slot->suspended = true;
    server->suspended++;
    MHD_suspend_connection(slot->connection);
    return true;
}

static void resume(struct slot *slot) {
    poller_remove(slot->server->poller, socket_of(slot));
    slot->timer = 0;
    slot->suspended = false;
    slot->server->suspended--;
    MHD_resume_connection(slot->connection);
}

static void reset(struct slot *slot) {
    slot->was_reset = true;
    socket_reset(socket_of(slot));
}

static ssize_t read_stream(void *argument, uint64_t position, char *buffer, size_t room) {
    (void)position;
    struct slot *slot = argument;
    struct http_exchange *exchange = &slot->exchange;
    const struct http_handler *handler = &slot->server->handler;
    while (slot->sent_bytes == exchange->body.length) {
        if (slot->abandoned || slot->server->stopping) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
        if (suspend_unless_due(slot)) {
            return 0;
        }
        text_clear(&exchange->body);
        slot->sent_bytes = 0;
        enum stream_state state = handler->continue_stream(handler->context, exchange);
        if (state == STREAM_END) {
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
        if (state == STREAM_RESET) {
            reset(slot);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size_t count = exchange->body.length - slot->sent_bytes;
    count = count < room ? count : room;
    memcpy(buffer, exchange->body.data + slot->sent_bytes, count);
    slot->sent_bytes += count;
    return (ssize_t)count;
}

static enum MHD_Result send_reply(struct slot *slot) {
    struct http_exchange *exchange = &slot->exchange;
    if (slot->abandoned || slot->server->stopping) {
        return MHD_NO;
    }
    if (suspend_unless_due(slot)) {
        return MHD_YES;
    }
    if (exchange->status == 0) {
        reset(slot);
        return MHD_NO;
    }
    struct MHD_Response *response =
        exchange->streamed
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4096, read_stream, slot, NULL)
            : MHD_create_response_from_buffer(exchange->body.length, exchange->body.data,
                                              MHD_RESPMEM_PERSISTENT);
    for (struct header header = {0}; headers_next(&exchange->headers, &header);) {
        MHD_add_response_header(response, header.name, header.value);
    }
    enum MHD_Result queued =
        MHD_queue_response(slot->connection, (unsigned)exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}

static void recycle(struct text *text) {
    if (text->capacity > SMALL_BODY_BYTES) {
        text_free(text);
    }
    text_clear(text);
}

static void drop_request_body(struct slot *slot) {
    slot->server->request_bytes -= slot->exchange.request_body.length;
    recycle(&slot->exchange.request_body);
}

static void collect_body(struct slot *slot, const char *bytes, size_t count) {
    struct http_exchange *exchange = &slot->exchange;
    size_t length = exchange->request_body.length + count;
    if (exchange->body_state != BODY_WHOLE) {
        return;
    }
    if (length > MOST_BODY_BYTES ||
        (length > SMALL_BODY_BYTES && slot->server->request_bytes > MOST_BUFFERED_BYTES)) {
        exchange->body_state = length > MOST_BODY_BYTES ? BODY_TOO_LARGE : BODY_NO_ROOM;
        drop_request_body(slot);
        return;
    }
    text_add_bytes(&exchange->request_body, bytes, count);
    slot->server->request_bytes += count;
}

static struct slot *take_slot(struct http_server *server, struct MHD_Connection *connection) {
    struct slot *slot = server->free_slots;
    if (slot) {
        server->free_slots = slot->next_free;
    } else {
        slot = allocate(1, sizeof *slot);
        slot->exchange.state = allocate(1, server->handler.state_size);
        slot->next_made = server->made_slots;
        server->made_slots = slot;
    }
    struct http_exchange kept = {.request_body = slot->exchange.request_body,
                                 .headers = slot->exchange.headers,
                                 .body = slot->exchange.body,
                                 .state = slot->exchange.state};
    memset(kept.state, 0, server->handler.state_size);
    *slot = (struct slot){
        .exchange = kept, .server = server, .connection = connection, .next_made = slot->next_made};
    return slot;
}

/* A body a little too large is read and dropped, since a client that is still sending would miss
 * the reply. One far too large, or not yet sent, is refused at once. */
static bool refuses_unread(struct http_exchange *exchange) {
    const char *declared = http_request_header(exchange, "Content-Length");
    unsigned long long bytes = declared ? strtoull(declared, NULL, 10) : 0;
    if (bytes <= MOST_BODY_BYTES) {
        return false;
    }
    exchange->body_state = BODY_TOO_LARGE;
    return bytes > 8 * MOST_BODY_BYTES || http_request_header(exchange, "Expect");
}

static enum MHD_Result on_request(void *argument, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_bytes, void **slot_pointer) {
    (void)version;
    struct http_server *server = argument;
    struct slot *slot = *slot_pointer;
    if (!slot) {
        *slot_pointer = slot = take_slot(server, connection);
        if (!refuses_unread(&slot->exchange)) {
            return MHD_YES; /* a reply now would close the connection */
        }
    } else if (*upload_bytes) {
        collect_body(slot, upload, *upload_bytes);
        *upload_bytes = 0;
        return MHD_YES;
    }
    if (!slot->handled && !server->stopping) {
        slot->handled = true;
        slot->exchange.method = method;
        slot->exchange.path = proxy_path_of(path);
        if (server->request_bytes + server->reply_bytes >
            2 * MOST_BUFFERED_BYTES) { /* replies that nobody reads */
            slot->exchange.body_state = BODY_NO_ROOM;
        }
        server->handler.handle(server->handler.context, &slot->exchange);
        slot->held_bytes = slot->exchange.body.length;
        server->reply_bytes += slot->held_bytes;
        drop_request_body(slot);
    }
    return send_reply(slot);
}

static void on_completed(void *argument, struct MHD_Connection *connection, void **slot_pointer,
                         enum MHD_RequestTerminationCode code) {
    struct http_server *server = argument;
    struct slot *slot = *slot_pointer;
    if (!slot) {
        return;
    }
    if (slot->handled) {
        server->handler.finish(server->handler.context, &slot->exchange,
                               slot->was_reset || code == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    }
    /* The library frees a stream that broke on resuming only after every older connection has
     * stirred. With a timeout of its own, it is looked at on each run. */
    if (slot->exchange.streamed && code != MHD_REQUEST_TERMINATED_COMPLETED_OK) {
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 1U);
        server->run_again = true;
    }
    drop_request_body(slot);
    server->reply_bytes -= slot->held_bytes;
    recycle(&slot->exchange.body);
    recycle(&slot->exchange.headers.pairs);
    slot->next_free = server->free_slots;
    server->free_slots = slot;
    *slot_pointer = NULL;
}

/* Both families keep the port in the same place. */
static int port_of(struct MHD_Connection *connection) {
    const void *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

/* At the connection limit, accepting restarts only on the run after a close. */
static void on_connection(void *argument, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    (void)context;
    struct http_server *server = argument;
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        disconnects_watch(&server->disconnects, socket);
        const union MHD_ConnectionInfo *tls =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
        if (tls) {
            gnutls_credentials_set(tls->tls_session, GNUTLS_CRD_CERTIFICATE,
                                   proxy_credentials(server->proxy, socket));
        }
    } else {
        disconnects_forget(&server->disconnects, socket);
        server->handler.closed(server->handler.context, port_of(connection));
        server->run_again = true;
    }
}

/* A session has credentials of its own by its handshake, but the library wants some to start. */
static int offer_no_certificate(void) {
    return -1;
}

static void watch_readable(const struct http_server *server, int descriptor) {
    poller_add(server->poller, descriptor, POLLER_READ, (union poller_tag){NULL});
}

/* Without epoll the library names its sockets afresh after each run, in which it may close any. */
static void watch_selected(struct http_server *server) {
    fd_set read;
    fd_set write;
    fd_set failed;
    FD_ZERO(&read);
    FD_ZERO(&write);
    FD_ZERO(&failed);
    int highest = -1;
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_get_fdset(server->daemons[i], &read, &write, &failed, &highest);
    }
    for (int socket = 0; socket <= highest; socket++) {
        unsigned wanted = (FD_ISSET(socket, &read) ? POLLER_READ : 0U) |
                          (FD_ISSET(socket, &write) ? POLLER_WRITE : 0U);
        if (wanted) {
            poller_add(server->poller, socket, wanted, (union poller_tag){NULL});
            FD_SET(socket, &server->selected);
        }
    }
}

static void forget_selected(struct http_server *server) {
    for (int socket = 0; socket < FD_SETSIZE; socket++) {
        if (FD_ISSET(socket, &server->selected)) {
            poller_remove(server->poller, socket);
        }
    }
    FD_ZERO(&server->selected);
}

static bool add_daemon(struct http_server *server, unsigned flags, struct MHD_OptionItem option,
                       struct error *error) {
    int64_t descriptors =
        smaller((int64_t)socket_raise_limit(), server->selects ? FD_SETSIZE : INT64_MAX);
    flags |= server->selects ? 0 : MHD_USE_EPOLL;
    unsigned connections =
        (unsigned)larger(1, smaller(MOST_CONNECTIONS, descriptors - SPARE_DESCRIPTORS));
    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_ALLOW_SUSPEND_RESUME | flags, 0, NULL, NULL, on_request, server,
        MHD_OPTION_ARRAY, (struct MHD_OptionItem[]){option, {MHD_OPTION_END}},
        MHD_OPTION_CONNECTION_LIMIT, connections,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_END);
    /* clang-format on */
    if (!daemon) {
        return fail(error, "libmicrohttpd could not start%s on %s",
                    flags & MHD_USE_TLS ? " with TLS" : "", server->listener.url);
    }
    server->daemons[server->daemon_count++] = daemon;
    if (server->selects) {
        watch_selected(server);
    } else {
        watch_readable(server, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    }
    return true;
}

static void receive_from_proxy(void *context, int socket, bool encrypted) {
    struct http_server *server = context;
    struct sockaddr_storage peer = {0};
    socklen_t length = sizeof peer;
    getpeername(socket, (struct sockaddr *)&peer, &length);
    MHD_add_connection(server->daemons[encrypted], socket, (struct sockaddr *)&peer, length);
}

static bool start_as_proxy(struct http_server *server, struct error *error) {
    server->proxy = proxy_start(server->listener.descriptor, receive_from_proxy, server, error);
    if (!server->proxy) {
        close(server->listener.descriptor);
        return false;
    }
    watch_readable(server, proxy_descriptor(server->proxy));
    struct MHD_OptionItem none = {MHD_OPTION_END};
    struct MHD_OptionItem tls = {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)offer_no_certificate};
    return add_daemon(server, MHD_USE_NO_LISTEN_SOCKET, none, error) &&
           add_daemon(server, MHD_USE_NO_LISTEN_SOCKET | MHD_USE_TLS, tls, error);
}

struct http_server *http_server_start(const char *host, int port,
                                      const struct http_handler *handler, struct error *error) {
    struct http_server *server = allocate(1, sizeof *server);
    server->handler = *handler;
    if (!socket_listen(host, port, &server->listener, error)) {
        free(server);
        return NULL;
    }
    disconnects_open(&server->disconnects);
    server->poller = poller_open();
    server->selects = !LINUX_CALLS || MHD_is_feature_supported(MHD_FEATURE_EPOLL) != MHD_YES;
    struct MHD_OptionItem listen = {MHD_OPTION_LISTEN_SOCKET, server->listener.descriptor};
    if (handler->intercepts ? !start_as_proxy(server, error)
                            : !add_daemon(server, 0, listen, error)) {
        http_server_stop(server);
        return NULL;
    }
    return server;
}

void http_server_stop(struct http_server *server) {
    /* The library aborts if it is stopped with a suspended connection. */
    server->stopping = true;
    for (struct slot *slot = server->made_slots; slot; slot = slot->next_made) {
        if (slot->suspended) {
            resume(slot);
        }
    }
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_run(server->daemons[i]);
        MHD_stop_daemon(server->daemons[i]);
    }
    if (server->proxy) {
        proxy_stop(server->proxy);
    }
    for (struct slot *slot = server->made_slots, *next; slot; slot = next) {
        next = slot->next_made;
        text_free(&slot->exchange.request_body);
        text_free(&slot->exchange.headers.pairs);
        text_free(&slot->exchange.body);
        free(slot->exchange.state);
        free(slot);
    }
    heap_free(&server->timers);
    disconnects_close(&server->disconnects);
    close(server->poller);
    free(server);
}

const char *http_server_url(const struct http_server *server) {
    return server->listener.url;
}

bool http_server_is_loopback(const struct http_server *server) {
    return server->listener.loopback;
}

void http_server_add_proxy_variables(const struct http_server *server, struct strings *variables) {
    if (server->proxy) {
        proxy_add_variables(server->proxy, server->listener.url, variables);
    }
}

int http_server_descriptor(const struct http_server *server) {
    return server->poller;
}

int64_t http_server_wait_us(const struct http_server *server) {
    int64_t wait_us = server->run_again ? 0 : HOUR_US;
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_UNSIGNED_LONG_LONG library_ms;
        if (MHD_get_timeout(server->daemons[i], &library_ms) == MHD_YES) {
            wait_us =
                smaller(wait_us, smaller((int64_t)library_ms * MILLISECOND_US, LEAVERS_SWEEP_US));
        }
    }
    if (server->tick_us && server->tick_us < NEVER_US) {
        wait_us = larger(0, smaller(wait_us, server->tick_us - monotonic_now_us()));
    }
    const struct heap_entry *timer = heap_first(&server->timers);
    if (!timer) {
        return wait_us;
    }
    int64_t due_us = larger(timer->key, server->timers_paused_until_us);
    return larger(0, smaller(wait_us, due_us - monotonic_now_us()));
}

static void notice_hang_ups(struct http_server *server) {
    struct readiness ready[256];
    int count = poller_take(server->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        struct slot *slot = ready[i].tag.pointer;
        if (slot && ready[i].hung_up) {
            slot->abandoned = true;
            resume(slot);
        }
    }
}

/* After any resume the library walks every suspended connection, so the more there are, the more
 * timers are gathered into one batch: 10 ms of them at 10,000 connections, 0.1 ms at 100. */
static void resume_due(struct http_server *server) {
    int64_t now_us = monotonic_now_us();
    if (now_us < server->timers_paused_until_us) {
        return;
    }
    while (server->timers.count && heap_first(&server->timers)->key <= now_us) {
        struct heap_entry timer = heap_pop(&server->timers);
        struct slot *slot = timer.item;
        if (slot->timer == timer.order) {
            resume(slot);
            server->timers_paused_until_us =
                now_us + (int64_t)server->suspended * PAUSE_US_PER_SUSPENDED;
        }
    }
}

void http_server_run(struct http_server *server) {
    if (server->selects) {
        forget_selected(server);
    }
    if (server->suspended) {
        notice_hang_ups(server);
    }
    /* Resuming after MHD_run would hold the reply until the next wake-up. */
    if (server->timers.count) {
        resume_due(server);
    }
    server->run_again = false;
    if (server->proxy) {
        proxy_run(server->proxy);
    }
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_run(server->daemons[i]);
    }
    if (server->selects) {
        watch_selected(server);
    } else {
        disconnects_sweep(&server->disconnects);
    }
    server->tick_us = server->handler.tick(server->handler.context);
}

void http_exchange_wake(struct http_exchange *exchange) {
    struct slot *slot = (struct slot *)exchange;
    if (slot->suspended) {
        slot->timer = heap_push(&slot->server->timers, exchange->due_us, slot);
    }
}

const char *http_request_header(const struct http_exchange *exchange, const char *name) {
    const struct slot *slot = (const struct slot *)exchange;
    return MHD_lookup_connection_value(slot->connection, MHD_HEADER_KIND, name);
}

int http_client_port(const struct http_exchange *exchange) {
    return port_of(((const struct slot *)exchange)->connection);
}
