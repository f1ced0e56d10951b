/* Pipes and sockets. */
#pragma once

#include "common/error.h"

/* No child inherits what these four open. Each fails as its POSIX call does. */
int open_pipe(int ends[2]);
int open_socket_pair(int ends[2]);

/* A TCP socket that never blocks. */
int accept_socket(int listener);

/* `host` is as in a URL, without the port. No name but "localhost" is trusted. */
bool is_loopback_host(const char *host);

bool socket_can_open(void);

/* Raises the limit on open files as far as it goes, and returns it. */
size_t socket_raise_limit(void);

struct listener {
    int descriptor;
    bool loopback;
    char url[128];
};

bool socket_listen(const char *host, int port, struct listener *listener, struct error *error);

/* Sends RST. A zero linger would not do, since libmicrohttpd shuts the socket down first. */
void socket_reset(int descriptor);
