/* A user's program, started against a mock in a process group of its own. This is no sandbox. */
#pragma once

#include "common/platform/faketime.h"
#include "common/platform/keeper.h"
#include "mockserver/control/observer.h"

struct launch {
    const char *const *command; /* ends in NULL; {url} is replaced */
    const struct http_server *server;
    const char *const *variables; /* further NAME=VALUE; NULL, or ends in NULL */
    double speed;                 /* other than 1: under libfaketime */
};

struct program {
    struct keeper keeper;
    bool started; /* and not yet ended */
    int output;   /* its stdout and stderr; -1 once closed */
    struct text last_output;
    bool output_cut; /* it printed more than that */
    bool exited;     /* by itself */
    int exit_status; /* 128 + N for signal N */
    bool sped;
    struct faketime faketime; /* while it is sped and started */
};

bool program_start(struct program *program, const struct launch *launch, struct error *error);

/* Reads what it has printed, so that it never blocks on a full pipe, and notices its exit. */
void program_poll(struct program *program);

/* Adds the end of what it printed, as UTF-8 and without secrets. */
void program_add_output(const struct program *program, size_t most_bytes, struct text *out);

/* Ends it, and every process that it started. `last_output` stays for the caller to free. */
void program_end(struct program *program);

/* Why it got no answer from the mock, and the cure. */
void explain_unserved(const struct program *program, const struct observer *observer,
                      bool intercepts, struct error *error);
