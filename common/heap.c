#include "common/heap.h"

#include "common/memory.h"

#include <stdlib.h>

static inline void rise(struct heap_entry *entries, size_t hole, struct heap_entry entry) {
    while (hole > 0 && heap_is_before(&entry, &entries[(hole - 1) / 2])) {
        entries[hole] = entries[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    entries[hole] = entry;
}

uint64_t heap_push(struct heap *heap, int64_t key, void *item) {
    if (heap->count == heap->capacity) {
        heap->entries =
            grow_array(heap->entries, &heap->capacity, heap->count + 1, sizeof *heap->entries);
    }
    rise(heap->entries, heap->count++, (struct heap_entry){key, ++heap->pushed, item});
    return heap->pushed;
}

struct heap_entry heap_pop(struct heap *heap) {
    struct heap_entry *entries = heap->entries;
    struct heap_entry first = entries[0];
    size_t count = --heap->count;
    struct heap_entry last = entries[count];
    entries[count].key = INT64_MAX; /* so that an only child always wins */
    /* The last entry nearly always belongs at the bottom, so sink the hole there unchecked. */
    size_t hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += heap_is_before(&entries[child + 1], &entries[child]);
        entries[hole] = entries[child];
        hole = child;
    }
    rise(entries, hole, last);
    return first;
}

void heap_free(struct heap *heap) {
    free(heap->entries);
    *heap = (struct heap){0};
}
