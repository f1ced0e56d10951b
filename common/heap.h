/* A priority queue of pointers: least `key` first, and equal keys in the order they were pushed. */
#ifndef COMMON_HEAP_H
#define COMMON_HEAP_H

#include <stddef.h>
#include <stdint.h>

struct heap_entry {
    int64_t key;
    uint64_t order;
    void *item;
};

/* Start from `{0}`. */
struct heap {
    struct heap_entry *entries;
    size_t count;
    size_t capacity;
    uint64_t pushed;
};

/* Returns the entry's `order`, from 1. An owner that keeps it can cancel by forgetting it. */
uint64_t heap_push(struct heap *heap, int64_t key, void *item);
struct heap_entry heap_pop(struct heap *heap);
void heap_free(struct heap *heap);

static inline const struct heap_entry *heap_first(const struct heap *heap) {
    return heap->count ? heap->entries : NULL;
}

#endif
