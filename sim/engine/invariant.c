#include "sim/engine/loop.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *replay;

void invariant_set_replay(const char *command) {
    replay = command;
}

void invariant_breach(const char *rule) {
    flockfile(stderr); /* for good, so that only one thread reports */
    fprintf(stderr, "retrylab: internal error: a run broke the rule that %s\n", rule);
    if (!replay) {
        abort();
    }
    fprintf(stderr, "Please report this bug, with the command that replays it:\n  %s\n", replay);
    _exit(EXIT_BAD_INPUT); /* exit() would tear libraries down under the other threads */
}
