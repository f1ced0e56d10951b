#include "strategies/registry.h"

#include "common/memory.h"

#include <string.h>

static const struct retrylab_strategy *const built_in[] = {
    &no_retry_strategy, &naive_strategy,       &exponential_strategy, &sdk_default_strategy,
    &textbook_strategy, &sdk_stacked_strategy, &full_jitter_strategy, &full_jitter_shared_strategy,
};

const struct retrylab_strategy *registry_at(size_t index) {
    return index < COUNT_OF(built_in) ? built_in[index] : NULL;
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
