/* Keeps secrets out of what retrylab prints and saves. Each becomes the word REDACTED.
 *
 * A command is read as the shell reads it, and loses the values of its variables, its headers and
 * its flags that are named for a secret. Any text loses a URL's credentials and query, and what is
 * shaped like a key. The rules are in docs/results.md. */
#pragma once

#include "common/json.h"

/* Notes the secrets in a shell command, or in an environment, so that a message or a program's
 * output that repeats one loses it. Call these before any thread starts. */
void secrets_learn_command(const char *command);
void secrets_learn_environment(char *const *variables);

/* Each adds its text to `out`, without the secrets. A message is one of retrylab's own. */
void secrets_hide_in_command(const char *command, struct text *out);
void secrets_hide_in_message(const char *message, struct text *out);
void secrets_hide_in_output(const char *output, struct text *out);

/* In every string of a result, new or saved. Clients that differ only in a secret are numbered. */
void secrets_hide_in_result(cJSON *result);
