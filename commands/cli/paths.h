/* No command writes over one of its inputs, or over another of its outputs. */
#pragma once

#include "commands/cli/arguments.h"
#include "sim/scenario/scenario.h"

/* Fails if the command would, and writes nothing. `scenario` is NULL until one has been read. */
bool paths_check(const struct arguments *arguments, const struct scenario *scenario,
                 struct error *error);

/* Whether `path` leads to the file of that name in the folder of --out. */
bool path_is_in_out(const struct arguments *arguments, const char *path, const char *name);
