/* The keys of a result that say how it was made. */
#pragma once

#include "commands/cli/setup.h"

cJSON *result_begin(const struct arguments *arguments, const struct setup *setup,
                    const char *command);

/* Adds `speed`, `live` and `partial`, where they apply. */
void result_add_real_time(const struct run_options *options, const struct comparison *comparison,
                          cJSON *result);

/* The command that makes the result again. */
cJSON *reproduce_json(const struct arguments *arguments, const char *command);
