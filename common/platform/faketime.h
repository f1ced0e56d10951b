/* Running a program's clock faster with libfaketime, and making sure that it took. Linux only. */
#pragma once

#include "common/error.h"
#include "common/text.h"

#include <sys/types.h>

#define FAKETIME_UNREACHED                                                                         \
    "it is linked statically, is a Go program, dropped LD_PRELOAD, or calls through a process "    \
    "that was already running"

/* Files in memory, which the program opens by their names under /proc. */
struct faketime {
    int library;
    int ports;
};

/* Fails on any other system. */
bool faketime_begin(struct faketime *faketime, double speed, struct strings *arguments,
                    struct strings *variables, struct error *error);

/* Whether the socket with this port of its own belongs to a process with the faster clock. */
bool faketime_reached(const struct faketime *faketime, int port);

/* Also removes the shared memory that a killed faketime, whose id is given, leaves behind. */
void faketime_end(const struct faketime *faketime, pid_t id);
