#include "strategies/registry.h"

#include "common/memory.h"

#include <string.h>

enum { MOST_ADDED = 100 };

struct registered {
    const struct retrylab_strategy *strategy;
    struct traits traits;
};

#define LIST_STRATEGY(name, ...) {.strategy = &(name), __VA_ARGS__},
static const struct registered built_in[] = {BUILT_IN_STRATEGIES(LIST_STRATEGY)};

static const struct retrylab_strategy *added[MOST_ADDED];
static size_t added_count;

static const struct registered *entry_of(const struct retrylab_strategy *strategy) {
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        if (built_in[i].strategy == strategy) {
            return &built_in[i];
        }
    }
    return NULL;
}

bool registry_is_built_in(const struct retrylab_strategy *strategy) {
    return entry_of(strategy);
}

struct traits registry_traits(const struct retrylab_strategy *strategy) {
    const struct registered *entry = entry_of(strategy);
    return entry ? entry->traits : (struct traits){0};
}

const struct retrylab_strategy *registry_at(size_t index) {
    if (index < COUNT_OF(built_in)) {
        return built_in[index].strategy;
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
