/* The provider behind an HTTP server. */
#ifndef MOCKSERVER_MOCK_H
#define MOCKSERVER_MOCK_H

#include "mockserver/config.h"
#include "mockserver/http_server.h"

enum mock_mode {
    MOCK_PUBLIC,  /* real clients, on the wall clock */
    MOCK_VIRTUAL, /* the http engine: a request carries its time, and the reply its delay */
};

struct mock_options {
    enum mock_mode mode;
    const char *host; /* NULL: 127.0.0.1 */
    int port;
    double speed; /* 0: 1 */
    uint64_t seed;
};

struct mock;

/* `config` must outlive the mock. */
struct mock *mock_start(const struct server_config *config, const struct mock_options *options,
                        struct error *error);
void mock_stop(struct mock *mock);

/* Its owner runs this. */
struct http_server *mock_server(const struct mock *mock);

#endif
