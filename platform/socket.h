/* The mock's socket calls. */
#ifndef PLATFORM_SOCKET_H
#define PLATFORM_SOCKET_H

#include "common/error.h"

struct listener {
    int descriptor;
    bool loopback;
    char url[128];
};

bool socket_listen(const char *host, int port, struct listener *listener, struct error *error);

/* Sends RST. A zero linger would not do, since libmicrohttpd shuts the socket down first. */
void socket_reset(int descriptor);

#endif
