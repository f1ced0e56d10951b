#include "common/platform/socket.h"

#include "common/platform/descriptors.h"
#include "common/platform/system.h"
#include "common/text.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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
                     listen(descriptor, 65535) == 0;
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
