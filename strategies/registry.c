#include "strategies/registry.h"

#include "common/memory.h"

#include <string.h>

enum { MOST_ADDED = 100 };

#define LIST_STRATEGY(strategy) &(strategy),
static const struct retrylab_strategy *const built_in[] = {BUILT_IN_STRATEGIES(LIST_STRATEGY)};

static const struct retrylab_strategy *added[MOST_ADDED];
static size_t added_count;

bool registry_is_built_in(const struct retrylab_strategy *strategy) {
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        if (built_in[i] == strategy) {
            return true;
        }
    }
    return false;
}

const struct retrylab_strategy *registry_at(size_t index) {
    if (index < COUNT_OF(built_in)) {
        return built_in[index];
    }
    return index - COUNT_OF(built_in) < added_count ? added[index - COUNT_OF(built_in)] : NULL;
}

bool registry_add(const struct retrylab_strategy *strategy) {
    if (added_count == MOST_ADDED) {
        return false;
    }
    added[added_count++] = strategy;
    return true;
}

const struct retrylab_strategy *registry_find(const char *name) {
    const struct retrylab_strategy *strategy;
    for (size_t i = 0; (strategy = registry_at(i)); i++) {
        if (strcmp(strategy->name, name) == 0) {
            return strategy;
        }
    }
    return NULL;
}
