/* A process of retrylab's own that stands above one program. Linux hands it every descendant that
 * loses its parent, so it can end them all, whatever group or session they have moved to. It does
 * so when asked, and when retrylab dies. On a Mac it ends the program's group only. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct keeper {
    pid_t id;
    pid_t program; /* also the program's group */
    int socket;
};

/* Starts the program with no input, printing to `output`. Returns 0 or an errno value. */
int keeper_start(struct keeper *keeper, char **arguments, char **environment, int output);

/* True once, when the program has exited. The status is 128 + N for signal N. */
bool keeper_take_exit(const struct keeper *keeper, int *status);

/* Returns when all of them are gone. */
void keeper_end(const struct keeper *keeper);

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

/* The program's file, with no links in its path, for the caller to free. NULL if it is gone. */
char *own_program_path(void);
