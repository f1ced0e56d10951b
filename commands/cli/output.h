/* Sends a result where the flags ask. */
#pragma once

#include "commands/cli/arguments.h"
#include "common/json.h"

/* Fails before the work, rather than after it, if the files could not be written. */
bool output_prepare(const struct arguments *arguments, struct error *error);

/* Takes the secrets out of the result first. */
bool output_result(const struct arguments *arguments, cJSON *result, struct error *error);

/* Reads a saved result, makes sure that it is one, and takes out its secrets. */
cJSON *output_read_result(const char *path, struct error *error);

/* Shows on standard error what a user's program printed, if anything. */
void output_program_text(const char *text);
