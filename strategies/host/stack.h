/* A scenario's `strategies`, and a strategy's name resolved into its layers, outermost first. */
#pragma once

#include "common/error.h"
#include "common/fields.h"
#include "common/units.h"
#include "strategies/registry.h"

#define DEFAULT_TIMEOUT_US (600 * SECOND_US)

enum { MOST_LAYERS = 6 };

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

struct layer {
    const struct retrylab_strategy *strategy;
    struct retrylab_settings settings;
    struct traits traits;
    struct host_settings host;
};

struct stack {
    const char *name;
    size_t depth;
    struct layer layers[MOST_LAYERS];
    int64_t timeout_us;     /* the shortest that any layer sets */
    size_t route_level;     /* the layer whose attempts pick an endpoint; `depth` if none does */
    int64_t hedge_after_us; /* of the outermost layer that has it; 0: never */
    double hedge_share;     /* 0: no cap */
    bool sees_provider;     /* some layer knows what no real client can */
    bool may_read_rate_headers; /* false when every layer is a plain retry loop */
};

/* `name` is one of `configs` (a list of struct strategy_config) or in the registry. */
bool stack_resolve(const struct list *configs, const char *name, struct stack *stack,
                   struct error *error);

static inline bool stack_routes(const struct stack *stack) {
    return stack->route_level < stack->depth;
}

/* Replaces the inherited settings with those that `config` gives. */
void layer_configure(struct layer *layer, const struct strategy_config *config);

/* Gives the server's limits, which may be UNSET, to a layer that is told them and has none set. */
void layer_tell_limits(struct layer *layer, int64_t rpm, int64_t tpm, int64_t processes);

/* The settings that mean something to a layer, under the scenario's keys. */
cJSON *layer_describe(const struct layer *layer);

/* Strategies from a shared library. Loading one runs its code, so only a flag can ask for it. */
/* Adds the library's strategies to the registry. Call it before any thread starts. */
bool plugin_load(const char *path, struct error *error);
