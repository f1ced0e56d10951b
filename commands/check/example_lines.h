/* Where the example clients do right what a check found wrong. */
#pragma once

#include "common/json.h"
#include "common/text.h"

/* Adds "examples/client.py, lines 33 to 41", with the whole path if retrylab is installed, or
 * nothing for a cause that is NULL or unknown. The example is JavaScript's if the User-Agent, or
 * failing that the command, points to it, and otherwise Python's. Either may be NULL. */
void example_lines(const char *cause, const char *user_agent, const char *const *command,
                   struct text *out);

/* Adds a sentence with the package's one line, if the client is an official SDK and that line cures
 * what the check's entry found. The User-Agent may be NULL. */
void example_one_line(const cJSON *entry, const char *user_agent, struct text *out);

struct example_client {
    const char *name;
    const char *text;
};

/* Compiled in: client.py, then client.mjs. */
extern const struct example_client example_clients[];
