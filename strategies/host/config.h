/* The keys of a scenario's `strategies`, and how they change a strategy's settings. */
#pragma once

#include "common/fields.h"
#include "include/retrylab.h"
#include "strategies/host_settings.h"

/* One item of a scenario's `strategies`. What is UNSET or NULL is inherited. */
struct strategy_config {
    const char *name;
    const char *extends;
    const char *wraps;
    bool listed;
    const cJSON *shared; /* not a flag, which could not tell false from inherited */
    struct retrylab_settings settings;
    struct host_settings host;
};

extern const struct shape strategy_shape;

/* Replaces the inherited settings with those that `config` gives. */
void strategy_config_apply(const struct strategy_config *config, struct retrylab_settings *settings,
                           struct host_settings *host);
