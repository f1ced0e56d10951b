/* Makes the mock a proxy that is its own destination. It accepts each connection, agrees to any
 * CONNECT, and hands the socket to the HTTP server, with a certificate for the host that was asked
 * for. It looks up no name and opens no connection. */
#pragma once

#include "common/error.h"
#include "common/text.h"

#include <gnutls/gnutls.h>

struct proxy;

/* Takes over the socket, whose next bytes begin a request or a TLS handshake. */
typedef void proxy_receiver(void *context, int socket, bool encrypted);

/* Takes over the listener, unless it fails. */
struct proxy *proxy_start(int listener, proxy_receiver *receive, void *context,
                          struct error *error);

/* After every encrypted connection has ended. */
void proxy_stop(struct proxy *proxy);

/* Call proxy_run when this is readable. */
int proxy_descriptor(const struct proxy *proxy);
void proxy_run(struct proxy *proxy);

/* Of a socket that was handed over as encrypted. */
gnutls_certificate_credentials_t proxy_credentials(const struct proxy *proxy, int socket);

/* Adds the NAME=VALUE that send a program to the proxy at `url`, and make it trust that. */
void proxy_add_variables(const struct proxy *proxy, const char *url, struct strings *variables);

/* The path in a request's target, which is a whole URL when a proxy is asked for plain HTTP. */
const char *proxy_path_of(const char *target);
