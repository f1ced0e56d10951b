#include "strategies/host/stack.h"

#include "common/text.h"
#include "strategies/retry_loop.h"

#include <string.h>

enum { MOST_GENERATIONS = 16 }; /* of `extends`; more is taken for a circle */

static bool unknown(const struct list *configs, const char *name, struct error *error) {
    const struct strategy_config *items = configs->items;
    struct strings names = {0};
    for (size_t i = 0; registry_at(i); i++) {
        strings_add(&names, "%s", registry_at(i)->name);
    }
    for (size_t i = 0; i < configs->count; i++) {
        if (items[i].extends) {
            strings_add(&names, "%s", items[i].name);
        }
    }
    error_set(error, "unknown strategy \"%s\"", name);
    if (strchr(name, ',')) {
        error_set(error, "%s; repeat -s for each one", error->message);
    } else {
        error_suggest(error, name, (const char *const *)names.items);
    }
    strings_free(&names);
    return false;
}

/* Follows `extends` to the registry. `extends` and `wraps` mean a built-in strategy as it comes,
 * even where the scenario's own row of that name changes it. */
static bool resolve_layer(const struct list *configs, const char *name, int generation, bool is_row,
                          struct layer *layer, const char **wraps, struct error *error) {
    const struct retrylab_strategy *registered = registry_find(name);
    const struct strategy_config *config =
        registered && !is_row ? NULL
                              : find_named(configs->items, configs->count, sizeof *config, name);
    if (generation > MOST_GENERATIONS) {
        return fail(error, "\"%s\" extends itself", name);
    }
    if (config && config->extends) {
        if (!resolve_layer(configs, config->extends, generation + 1, false, layer, wraps, error)) {
            return false;
        }
    } else if (registered) {
        *layer = (struct layer){registered, registered->settings, registry_traits(registered),
                                registry_traits(registered).host};
        *wraps = registered->wraps;
    } else {
        return unknown(configs, name, error);
    }
    if (config) {
        layer_configure(layer, config);
        if ((config->settings.rpm != UNSET || config->settings.tpm != UNSET) &&
            registry_is_built_in(layer->strategy) && !layer->traits.takes_limits) {
            return fail(error,
                        "\"%s\": rpm and tpm are for paced and adaptive; extend one, or wrap it",
                        name);
        }
        *wraps = config->wraps ? config->wraps : *wraps;
    }
    return true;
}

/* NULL if the layer's settings go together, with those of the layers inside it. */
static const char *misfit_of(const struct stack *stack, const struct host_settings *host) {
    bool routes = host->route != ROUTE_FIRST;
    return !routes && host->cooldown_us                     ? "cooldown needs a route"
           : host->route != ROUTE_WEIGHTED && host->weights ? "weights need the route \"weighted\""
           : !host->hedge_after_us && host->hedge_share > 0 ? "hedge_share needs hedge_after"
           : routes && stack_routes(stack)  ? "only one of its layers may have a route"
           : routes && stack->sees_provider ? "the oracle picks its own endpoints"
                                            : NULL;
}

bool stack_resolve(const struct list *configs, const char *name, struct stack *stack,
                   struct error *error) {
    *stack = (struct stack){.name = name, .timeout_us = NEVER_US};
    for (const char *next = name; next; stack->depth++) {
        if (stack->depth == MOST_LAYERS) {
            return fail(error, "\"%s\" wraps itself, or has over %d layers", name, MOST_LAYERS);
        }
        struct layer *layer = &stack->layers[stack->depth];
        if (!resolve_layer(configs, next, 0, stack->depth == 0, layer, &next, error)) {
            return false;
        }
        if (layer->settings.timeout_us) {
            stack->timeout_us = smaller(stack->timeout_us, layer->settings.timeout_us);
        }
        stack->sees_provider |= layer->traits.sees_provider;
        stack->may_read_rate_headers |=
            layer->strategy->observe || layer->strategy->retry != retry_by_rules;
    }
    if (stack->timeout_us == NEVER_US) {
        stack->timeout_us = DEFAULT_TIMEOUT_US;
    }
    stack->route_level = stack->depth;
    for (size_t level = stack->depth; level-- > 0;) {
        const struct host_settings *host = &stack->layers[level].host;
        if (misfit_of(stack, host)) {
            return fail(error, "\"%s\": %s", name, misfit_of(stack, host));
        }
        stack->route_level = host->route == ROUTE_FIRST ? stack->route_level : level;
        if (host->hedge_after_us) {
            stack->hedge_after_us = host->hedge_after_us;
            stack->hedge_share = host->hedge_share;
        }
    }
    return true;
}

void layer_tell_limits(struct layer *layer, int64_t rpm, int64_t tpm, int64_t processes) {
    struct retrylab_settings *settings = &layer->settings;
    int64_t parts = settings->shared ? 1 : processes;
    if (layer->traits.is_told_limits) {
        settings->rpm = settings->rpm || rpm == UNSET ? settings->rpm : larger(1, rpm / parts);
        settings->tpm = settings->tpm || tpm == UNSET ? settings->tpm : larger(1, tpm / parts);
    }
}
