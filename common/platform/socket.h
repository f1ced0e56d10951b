/* The mock's socket calls. */
#pragma once

#include "common/error.h"

struct listener {
    int descriptor;
    bool loopback;
    char url[128];
};

bool socket_listen(const char *host, int port, struct listener *listener, struct error *error);

/* Sends RST. A zero linger would not do, since libmicrohttpd shuts the socket down first. */
void socket_reset(int descriptor);
