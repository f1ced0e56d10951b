/* Every strategy by name. Adding one is a definition, a line here and a line in registry.c. */
#ifndef STRATEGIES_REGISTRY_H
#define STRATEGIES_REGISTRY_H

#include "common/retrylab.h"

extern const struct retrylab_strategy no_retry_strategy;
extern const struct retrylab_strategy naive_strategy;
extern const struct retrylab_strategy exponential_strategy;
extern const struct retrylab_strategy textbook_strategy;
extern const struct retrylab_strategy sdk_stacked_strategy;
extern const struct retrylab_strategy full_jitter_strategy;
extern const struct retrylab_strategy sdk_default_strategy;
extern const struct retrylab_strategy full_jitter_shared_strategy;

/* NULL past the last. */
const struct retrylab_strategy *registry_at(size_t index);
const struct retrylab_strategy *registry_find(const char *name);

#endif
