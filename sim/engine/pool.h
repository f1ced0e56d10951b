/* Objects of one size, reused but not freed until the run ends. So an event that was called off
 * may still point to one, and read its alarm. */
#pragma once

#include <stddef.h>

enum { POOL_ALIGNMENT = 16 };

/* Start from `{.item_bytes = N}`. */
struct pool {
    size_t item_bytes;
    size_t count; /* made so far */
    char **blocks;
    void **idle;
    size_t idle_count;
    size_t idle_capacity;
};

void pool_grow(struct pool *pool);
void pool_free(struct pool *pool);

/* Any object below `count`, in use or idle. */
void *pool_at(const struct pool *pool, size_t index);

/* Zeroed the first time, and afterwards as it was given back. */
static inline void *pool_take(struct pool *pool) {
    if (!pool->idle_count) {
        pool_grow(pool);
    }
    return pool->idle[--pool->idle_count];
}

static inline void pool_give_back(struct pool *pool, void *item) {
    pool->idle[pool->idle_count++] = item;
}

static inline size_t pool_in_use(const struct pool *pool) {
    return pool->count - pool->idle_count;
}
