/* The command that runs the same simulations again. */
#pragma once

#include "commands/cli/arguments.h"

/* Adds it to `out`, quoted for a shell and with its secrets hidden. */
void replay_command(const struct arguments *arguments, struct text *out);
