/* A priority queue of pointers: least `key` first, and equal keys in the order they were pushed.
 * Keys are below INT64_MAX. */
#pragma once

#include <stdbool.h>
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

/* Without a branch, which would be a coin toss. */
static inline bool heap_is_before(const struct heap_entry *a, const struct heap_entry *b) {
    return a->key < b->key + (a->order < b->order);
}

static inline const struct heap_entry *heap_first(const struct heap *heap) {
    return heap->count ? heap->entries : NULL;
}
