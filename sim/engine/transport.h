/* What carries an attempt to the provider. The event loop is the same over each. */
#pragma once

#include "sim/engine/agenda.h"
#include "sim/scenario/scenario.h"

struct target;

enum attempt_state {
    ATTEMPT_OVER,
    ATTEMPT_SENT,     /* the transport has yet to give its outcome */
    ATTEMPT_ANSWERED, /* its alarm is set for when the client has the outcome, or times out */
};

/* One request, from when it is sent until its reply is handled or it is cancelled. */
struct attempt {
    /* The engine's own. */
    struct alarm alarm;
    enum attempt_state state;
    struct run *run;
    struct job *job;
    struct attempt *sibling; /* the next that its job has in flight */
    int64_t started_us;      /* its work; NEVER_US while it waits in a queue under virtual time */

    /* For the transport to read. */
    size_t endpoint;
    struct request request;
    int64_t sent_us;
    int64_t timeout_us;

    /* For the transport to write. */
    struct outcome outcome;
    void *handle; /* whatever it needs to cancel the attempt */
};

struct transport {
    /* Under virtual time it fills in the outcome, as if the client waited for ever, and no queue
     * held it up. */
    bool (*send)(struct transport *transport, struct attempt *attempt, struct error *error);

    /* The client hangs up, and the attempt must not be delivered after this. NULL where that takes
     * nothing: under virtual time the server works on, as it does after a timeout. */
    void (*cancel)(struct transport *transport, struct attempt *attempt);

    /* Under virtual time only: see provider_admits_at_us. */
    int64_t (*admits_at_us)(struct transport *transport, size_t endpoint,
                            const struct request *request, int64_t now_us);
    void (*close)(struct transport *transport);

    /* Under virtual time, the engine moves these along. NULL for an endpoint without one. */
    struct service *queues[MOST_ENDPOINTS];

    /* On the wall clock only, where `send` just begins an attempt. `exchange` works the sockets, at
     * most until `until_us`, and delivers the attempts that have ended. */
    int64_t (*now_us)(struct transport *transport);
    bool (*has_first_byte)(const struct attempt *attempt);
    bool (*exchange)(struct transport *transport, int64_t until_us,
                     void (*deliver)(struct attempt *), struct error *error);

    int64_t attempts_awaited; /* that it has yet to deliver; the engine counts them */
};

/* Each has providers of its own. The servers must outlive it. */
struct transport *memory_transport_open(struct servers servers, uint64_t seed);
struct transport *http_transport_open(struct servers servers, uint64_t seed, struct error *error);

/* With a target, only the dialect is taken from the one server. */
struct transport *live_transport_open(struct servers servers, uint64_t seed, double speed,
                                      const struct target *target, struct error *error);
