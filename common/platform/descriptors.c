#include "common/platform/descriptors.h"

#include "common/platform/system.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#if LINUX_CALLS
/* In one step, so that a child that another thread starts cannot come between. */
int open_pipe(int ends[2]) {
    return pipe2(ends, O_CLOEXEC);
}

int open_socket_pair(int ends[2]) {
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

static int open_socket(int family) {
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int accept_socket(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}
#else
static int mark_pair(int result, const int ends[2]) {
    for (int i = 0; result == 0 && i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    }
    return result;
}

static int mark_socket(int descriptor) {
    if (descriptor >= 0) {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        fcntl(descriptor, F_SETFL, O_NONBLOCK);
    }
    return descriptor;
}

int open_pipe(int ends[2]) {
    return mark_pair(pipe(ends), ends);
}

int open_socket_pair(int ends[2]) {
    return mark_pair(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ends);
}

static int open_socket(int family) {
    return mark_socket(socket(family, SOCK_STREAM, 0));
}

int accept_socket(int listener) {
    return mark_socket(accept(listener, NULL, NULL));
}
#endif

bool is_loopback_host(const char *host) {
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && starts_with(host, "127."));
}

bool socket_can_open(void) {
    int descriptor = open_socket(AF_INET);
    return descriptor >= 0 && close(descriptor) == 0;
}

size_t socket_raise_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
#ifdef OPEN_MAX /* a Mac calls its hard limit infinite, and refuses that */
    limit.rlim_cur = limit.rlim_max < OPEN_MAX ? limit.rlim_max : OPEN_MAX;
#endif
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

static void describe(struct listener *listener) {
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char host[64] = "";
    char port[8] = "";
    getsockname(listener->descriptor, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->url, sizeof listener->url,
             strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
    listener->loopback = starts_with(host, "127.") || strcmp(host, "::1") == 0;
}

bool socket_listen(const char *host, int port, struct listener *listener, struct error *error) {
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *address;
    if (getaddrinfo(strcmp(host, "localhost") ? host : "127.0.0.1", service, &wanted, &address)) {
        return fail(error, "\"%s\" is not an IP address, such as 127.0.0.1 or ::1", host);
    }
    int on = 1;
    int descriptor = open_socket(address->ai_family);
    bool listening = descriptor >= 0 &&
                     setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
                     listen(descriptor, 65535) == 0; /* the system cuts that backlog to its most */
    int cause = errno;
    freeaddrinfo(address);
    if (!listening) {
        if (descriptor >= 0) {
            close(descriptor);
        }
        return fail(error, "cannot listen on %s port %d: %s%s", host, port, strerror(cause),
                    cause == EADDRINUSE ? "; --port 0 picks a free port" : "");
    }
    listener->descriptor = descriptor;
    describe(listener);
    return true;
}

void socket_reset(int descriptor) {
#if LINUX_CALLS
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    (void)connect(descriptor, &nowhere, sizeof nowhere);
#else
    /* Closes it at once, and leaves an unconnected socket under its number. */
    struct linger none = {.l_onoff = 1};
    setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &none, sizeof none);
    int unconnected = open_socket(AF_INET);
    dup2(unconnected, descriptor);
    close(unconnected);
#endif
}
