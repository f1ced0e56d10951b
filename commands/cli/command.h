#pragma once

#include "commands/cli/arguments.h"

struct command {
    const char *name;
    const char *usage;
    const char *summary;
    const char *details; /* examples and notes for --help */
    uint64_t flags;
    size_t most_operands;

    /* Returns the exit status; with EXIT_BAD_INPUT, `error` says why. */
    int (*run)(const struct arguments *arguments, struct error *error);
};

static inline int exit_status_for(bool done, bool met) {
    return !done ? EXIT_BAD_INPUT : met ? EXIT_FINE : EXIT_UNMET;
}

extern const struct command run_command;
extern const struct command explain_command;
extern const struct command serve_command;
extern const struct command check_command;
extern const struct command sweep_command;
extern const struct command plan_command;
extern const struct command tune_command;
extern const struct command report_command;
extern const struct command list_command;
extern const struct command show_command;

/* Adds the command that runs the same simulations again, for a shell and without its secrets. */
void replay_command(const struct arguments *arguments, struct text *out);
