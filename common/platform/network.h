/* What both the mock and the live client need to know of this machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `host` is as in a URL, without the port. No name but "localhost" is trusted. */
bool is_loopback_host(const char *host);

bool socket_can_open(void);

/* Raises the limit on open files as far as it goes, and returns it. */
size_t socket_raise_limit(void);
