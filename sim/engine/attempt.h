/* One request, from when it is sent until its reply is handled or it is cancelled. */
#pragma once

#include "mockserver/dialects/exchange.h"
#include "sim/engine/agenda.h"

enum attempt_state {
    ATTEMPT_OVER,
    ATTEMPT_SENT,     /* the transport has yet to give its outcome */
    ATTEMPT_ANSWERED, /* its alarm is set for when the outcome reaches the client, or it times out
                       */
};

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
