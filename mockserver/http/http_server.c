#include "mockserver/http/http_server.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/descriptors.h"
#include "common/platform/poller.h"
#include "common/platform/system.h"
#include "mockserver/http/exchanges.h"
#include "mockserver/http/proxy.h"

#include <stdlib.h>
#include <sys/select.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 65536,
    SPARE_DESCRIPTORS = 32,
    IDLE_SECONDS = 120,
    CONNECTION_BYTES = 16384, /* holds the request's and the reply's headers */
};

struct http_server {
    struct exchanges exchanges;
    struct listener listener;
    struct MHD_Daemon *daemons[2]; /* plain, and with a proxy, TLS */
    size_t daemon_count;
    bool selects; /* the library has no epoll here */
    fd_set selected;
    int poller; /* the daemons' epolls or else `selected`, and the proxy's and the exchanges' */
    int64_t tick_us;
};

/* A session has credentials of its own by its handshake, but the library wants some to start. */
static int offer_no_certificate(void) {
    return -1;
}

static void watch_readable(const struct http_server *server, int descriptor) {
    poller_add(server->poller, descriptor, POLLER_READ, (union poller_tag){NULL});
}

/* Without epoll the library names its sockets afresh after each run, in which it may close any. */
static void watch_selected(struct http_server *server) {
    fd_set read = {0};
    fd_set write = {0};
    fd_set failed = {0};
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
        MHD_ALLOW_SUSPEND_RESUME | flags, 0, NULL, NULL, exchanges_on_request, &server->exchanges,
        MHD_OPTION_ARRAY, (struct MHD_OptionItem[]){option, {MHD_OPTION_END}},
        MHD_OPTION_CONNECTION_LIMIT, connections,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_COMPLETED, exchanges_on_completed, &server->exchanges,
        MHD_OPTION_NOTIFY_CONNECTION, exchanges_on_connection, &server->exchanges,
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
    server->exchanges.proxy =
        proxy_start(server->listener.descriptor, receive_from_proxy, server, error);
    if (!server->exchanges.proxy) {
        close(server->listener.descriptor);
        return false;
    }
    watch_readable(server, proxy_descriptor(server->exchanges.proxy));
    struct MHD_OptionItem none = {MHD_OPTION_END};
    struct MHD_OptionItem tls = {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)offer_no_certificate};
    return add_daemon(server, MHD_USE_NO_LISTEN_SOCKET, none, error) &&
           add_daemon(server, MHD_USE_NO_LISTEN_SOCKET | MHD_USE_TLS, tls, error);
}

struct http_server *http_server_start(const char *host, int port,
                                      const struct http_handler *handler, struct error *error) {
    struct http_server *server = allocate(1, sizeof *server);
    server->exchanges.handler = *handler;
    server->tick_us = NEVER_US;
    if (!socket_listen(host, port, &server->listener, error)) {
        free(server);
        return NULL;
    }
    server->exchanges.poller = poller_open();
    server->poller = poller_open();
    watch_readable(server, server->exchanges.poller);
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
    exchanges_stop(&server->exchanges);
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_run(server->daemons[i]);
        MHD_stop_daemon(server->daemons[i]);
    }
    if (server->exchanges.proxy) {
        proxy_stop(server->exchanges.proxy);
    }
    exchanges_free(&server->exchanges);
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
    if (server->exchanges.proxy) {
        proxy_add_variables(server->exchanges.proxy, server->listener.url, variables);
    }
}

int http_server_descriptor(const struct http_server *server) {
    return server->poller;
}

int64_t http_server_wait_us(const struct http_server *server) {
    int64_t wait_us = server->exchanges.run_again ? 0 : HOUR_US;
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_UNSIGNED_LONG_LONG library_ms;
        if (MHD_get_timeout(server->daemons[i], &library_ms) == MHD_YES) {
            wait_us =
                smaller(wait_us, smaller((int64_t)library_ms * MILLISECOND_US, LEAVERS_SWEEP_US));
        }
    }
    const struct heap_entry *timer = heap_first(&server->exchanges.timers);
    int64_t due_us =
        timer ? larger(timer->key, server->exchanges.timers_paused_until_us) : NEVER_US;
    due_us = smaller(due_us, server->tick_us);
    return due_us < NEVER_US ? larger(0, smaller(wait_us, due_us - monotonic_now_us())) : wait_us;
}

void http_server_run(struct http_server *server) {
    if (server->selects) {
        forget_selected(server);
    }
    /* Resuming after MHD_run would hold the reply until the next wake-up. */
    exchanges_resume(&server->exchanges);
    server->exchanges.run_again = false;
    if (server->exchanges.proxy) {
        proxy_run(server->exchanges.proxy);
    }
    for (size_t i = 0; i < server->daemon_count; i++) {
        MHD_run(server->daemons[i]);
    }
    if (server->selects) {
        watch_selected(server);
    } else {
        exchanges_sweep(&server->exchanges);
    }
    server->tick_us = server->exchanges.handler.tick(server->exchanges.handler.context);
}
