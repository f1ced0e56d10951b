/* A user's program, started against a mock in a process group of its own. This is no sandbox. */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "common/error.h"
#include "common/text.h"

#include <sys/types.h>

struct launch {
    const char *const *command; /* ends in NULL; {url} is replaced */
    const char *url;
    const char *const *variables; /* further NAME=VALUE; NULL, or ends in NULL */
    double speed;                 /* other than 1: under libfaketime */
};

struct program {
    pid_t id;   /* 0 once ended */
    int output; /* its stdout and stderr; -1 once closed */
    struct text last_output;
    bool exited;     /* by itself */
    int exit_status; /* 128 + N for signal N */
    bool sped;
};

bool program_start(struct program *program, const struct launch *launch, struct error *error);

/* Reads what it has printed, so that it never blocks on a full pipe, and notices its exit. */
void program_poll(struct program *program);

/* Ends its whole group. `last_output` stays for the caller to free. */
void program_end(struct program *program);

#endif
