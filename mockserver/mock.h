/* The provider behind an HTTP server. */
#pragma once

#include "common/platform/clock.h"
#include "mockserver/api/compose.h"
#include "mockserver/control/observer.h"
#include "mockserver/control/stats.h"
#include "mockserver/http/http_server.h"
#include "mockserver/model/service.h"

enum mock_mode {
    MOCK_PUBLIC,  /* real clients, on the wall clock */
    MOCK_LIVE,    /* the live engine: the wall clock, but a request carries its exact sizes */
    MOCK_VIRTUAL, /* the http engine: a request carries its time, and the reply its delay */
};

struct mock_options {
    enum mock_mode mode;
    const char *host; /* NULL: 127.0.0.1 */
    int port;
    bool intercepts;                 /* is a proxy too, which answers for every host */
    double speed;                    /* 0: 1 */
    const struct paced_clock *clock; /* optional: one to share, in place of `speed` */
    uint64_t seed;
    const char *journal_path;
    const char *endpoint; /* its name, if it is one of a scenario's endpoints */
    struct observer *observer;
    struct tool_use *tools;       /* optional */
    bool starts_at_first_request; /* time 0, so that a program's start-up is not on the clock */

    /* Turns the control API on. It returns a scenario sent there with its defaults filled in, or
     * NULL if that is bad or names a file. */
    cJSON *(*fill_scenario)(const cJSON *scenario, struct error *error);
    const cJSON *scenario;     /* the one that `config` is from */
    const char *control_token; /* without one, the control API answers only on loopback */
};

struct mock;

/* `config` and what the options point to must outlive the mock. */
struct mock *mock_start(const struct server_config *config, const struct mock_options *options,
                        struct error *error);

/* Starts the endpoint after `last`, with the clock and the journal of the first. They are reset
 * together. Free the first after the others. */
struct mock *mock_start_beside(struct mock *last, const struct server_config *config,
                               const struct mock_options *options, struct error *error);

/* Becomes another mock, at the same address and with the same connections. */
void mock_recast(struct mock *mock, const struct server_config *config,
                 const struct mock_options *options);

/* Its owner runs this, and flushes the journal after each turn. */
struct http_server *mock_server(const struct mock *mock);
int64_t mock_now_us(const struct mock *mock);
bool mock_flush_journal(struct mock *mock, struct error *error);

/* provider_admits_at_us, for requests without a key. */
int64_t mock_admits_at_us(struct mock *mock, const struct request *request, int64_t now_us);

/* Under virtual time, where the engine moves the queue, and holds the tickets. */
struct service *mock_service(struct mock *mock);
struct ticket *mock_last_ticket(const struct mock *mock);

/* Ends what is in flight. The stats and the journal can still be had. */
void mock_stop(struct mock *mock);
const struct stats *mock_stats(const struct mock *mock);
void mock_free(struct mock *mock);
