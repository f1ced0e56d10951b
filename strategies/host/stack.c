#include "strategies/host/stack.h"

#include "common/memory.h"
#include "strategies/retry_loop.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_GENERATIONS = 16 }; /* of `extends`; more is taken for a circle */

static const struct strategy_config *find_config(const struct list *configs, const char *name) {
    const struct strategy_config *items = configs->items;
    for (size_t i = 0; i < configs->count; i++) {
        if (strcmp(items[i].name, name) == 0) {
            return &items[i];
        }
    }
    return NULL;
}

static bool unknown(const struct list *configs, const char *name, struct error *error) {
    const struct strategy_config *items = configs->items;
    size_t count = 0;
    while (registry_at(count)) {
        count++;
    }
    const char **names = allocate(count + configs->count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = registry_at(i)->name;
    }
    for (size_t i = 0; i < configs->count; i++) {
        if (items[i].extends) {
            names[count++] = items[i].name;
        }
    }
    error_set(error, "unknown strategy \"%s\"", name);
    if (strchr(name, ',')) {
        error_set(error, "%s; repeat -s for each one", error->message);
    } else {
        error_suggest(error, name, names);
    }
    free((void *)names);
    return false;
}

/* Follows `extends` to the registry. `extends` and `wraps` mean a built-in strategy as it comes,
 * even where the scenario's own row of that name changes it. */
static bool resolve_layer(const struct list *configs, const char *name, int generation, bool is_row,
                          struct layer *layer, const char **wraps, struct error *error) {
    const struct retrylab_strategy *registered = registry_find(name);
    const struct strategy_config *config =
        registered && !is_row ? NULL : find_config(configs, name);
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
        strategy_config_apply(config, &layer->settings, &layer->host);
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
    const struct {
        bool is_so;
        const char *words;
    } misfits[] = {
        {!routes && host->cooldown_us, "cooldown needs a route"},
        {host->route != ROUTE_WEIGHTED && host->weights, "weights need the route \"weighted\""},
        {!host->hedge_after_us && host->hedge_share > 0, "hedge_share needs hedge_after"},
        {routes && stack_routes(stack), "only one of its layers may have a route"},
        {routes && stack_sees_provider(stack), "the oracle picks its own endpoints"},
    };
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        if (misfits[i].is_so) {
            return misfits[i].words;
        }
    }
    return NULL;
}

static bool resolve_host(struct stack *stack, struct error *error) {
    stack->route_level = stack->depth;
    for (size_t level = stack->depth; level-- > 0;) {
        const struct host_settings *host = &stack->layers[level].host;
        if (misfit_of(stack, host)) {
            return fail(error, "\"%s\": %s", stack->name, misfit_of(stack, host));
        }
        stack->route_level = host->route == ROUTE_FIRST ? stack->route_level : level;
        if (host->hedge_after_us) {
            stack->hedge_after_us = host->hedge_after_us;
            stack->hedge_share = host->hedge_share;
        }
    }
    return true;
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
    }
    if (stack->timeout_us == NEVER_US) {
        stack->timeout_us = DEFAULT_TIMEOUT_US;
    }
    return resolve_host(stack, error);
}

bool stack_may_read_rate_headers(const struct stack *stack) {
    for (size_t level = 0; level < stack->depth; level++) {
        const struct retrylab_strategy *strategy = stack->layers[level].strategy;
        if (strategy->observe || strategy->retry != retry_by_rules) {
            return true;
        }
    }
    return false;
}

bool stack_sees_provider(const struct stack *stack) {
    for (size_t level = 0; level < stack->depth; level++) {
        if (stack->layers[level].traits.sees_provider) {
            return true;
        }
    }
    return false;
}

void layer_tell_limits(struct layer *layer, int64_t rpm, int64_t tpm, int64_t processes) {
    struct retrylab_settings *settings = &layer->settings;
    int64_t parts = settings->shared ? 1 : processes;
    if (layer->traits.is_told_limits) {
        settings->rpm = settings->rpm || rpm == UNSET ? settings->rpm : larger(1, rpm / parts);
        settings->tpm = settings->tpm || tpm == UNSET ? settings->tpm : larger(1, tpm / parts);
    }
}

#define AT(member) offsetof(struct strategy_config, member)

static bool is_meaningful(const struct layer *layer, size_t offset) {
    const struct retrylab_strategy *strategy = layer->strategy;
    const struct retrylab_settings *settings = &layer->settings;
    bool retries = strategy->retry && settings->max_attempts > 1;
    switch (offset) {
    case AT(shared):
        return strategy->process_size || layer->host.budget_bucket ||
               layer->host.breaker_threshold || settings->concurrency || settings->shared;
    case AT(settings.base_us):
    case AT(settings.max_elapsed_us):
        return retries;
    case AT(settings.cap_us):
    case AT(settings.jitter):
        return retries && settings->base_us;
    case AT(settings.rpm):
        return layer->traits.is_told_limits || settings->rpm;
    case AT(settings.tpm):
        return layer->traits.is_told_limits || settings->tpm;
    case AT(host.route):
    case AT(host.cooldown_us):
        return layer->host.route != ROUTE_FIRST;
    case AT(host.weights):
        return layer->host.weights;
    case AT(host.hedge_after_us):
    case AT(host.hedge_share):
        return layer->host.hedge_after_us;
    case AT(host.budget_ratio):
    case AT(host.budget_bucket):
        return layer->host.budget_bucket;
    case AT(host.breaker_threshold):
    case AT(host.breaker_open_us):
        return layer->host.breaker_threshold;
    default:
        return offset >= AT(settings);
    }
}

cJSON *layer_describe(const struct layer *layer) {
    cJSON *described = cJSON_CreateObject();
    struct strategy_config config = {.settings = layer->settings, .host = layer->host};
    if (!config.settings.timeout_us) {
        config.settings.timeout_us = DEFAULT_TIMEOUT_US;
    }
    for (const struct field *field = strategy_shape.fields; field->name; field++) {
        const void *place = (const char *)&config + field->offset;
        if (!is_meaningful(layer, field->offset)) {
            continue;
        }
        if (field->offset == AT(shared)) {
            cJSON_AddBoolToObject(described, field->name, layer->settings.shared);
        } else if (field->type == FIELD_CHOICE) {
            cJSON_AddStringToObject(described, field->name, field->choices[*(const int *)place]);
        } else if (field->type == FIELD_JSON) {
            json_put(described, field->name, cJSON_Duplicate(layer->host.weights, true));
        } else if (field->type == FIELD_NUMBER) {
            double number = *(const double *)place;
            json_put(described, field->name,
                     number < field->least ? cJSON_CreateNull() : cJSON_CreateNumber(number));
        } else {
            int64_t value = *(const int64_t *)place;
            double number = field->type == FIELD_DURATION ? seconds_of(value) : (double)value;
            bool off = number < field->least || value == LONGEST_US;
            json_put(described, field->name, off ? cJSON_CreateNull() : cJSON_CreateNumber(number));
        }
    }
    return described;
}
