/* The flags of `run` that involve the wall clock: the live engine, --url and --client. */
#pragma once

#include "commands/cli/setup.h"
#include "mockserver/api/compose.h"
#include "sim/engine/live/target.h"

#define TARGET_FLAGS                                                                               \
    (BIT(FLAG_HEADER) | BIT(FLAG_BODY) | BIT(FLAG_KEY_ENV) | BIT(FLAG_CACERT) | BIT(FLAG_YES))
#define REAL_TIME_FLAGS                                                                            \
    (BIT(FLAG_SPEED) | BIT(FLAG_CLIENT) | BIT(FLAG_INTERCEPT) | BIT(FLAG_TOOLS) | BIT(FLAG_URL) |  \
     BIT(FLAG_MODEL) | TARGET_FLAGS)

/* Start from `{0}`. */
struct real_time {
    struct target target;
    const char **clients;
    struct tool_use tools;
};

/* Completes the setup's options. For a target it gets consent, and makes sure that it is there. */
bool real_time_prepare(const struct arguments *arguments, struct setup *setup,
                       struct real_time *real_time, struct error *error);

void real_time_free(struct real_time *real_time);
