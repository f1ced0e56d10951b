#include "common/memory.h"

#include "common/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *check_allocation(void *block) {
    if (!block) {
        fputs("retrylab: out of memory\n", stderr);
        _Exit(EXIT_BAD_INPUT);
    }
    return block;
}

void *allocate(size_t count, size_t size) {
    return check_allocation(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *block, size_t count, size_t size) {
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count ? count : 1, size, &bytes);
    return check_allocation(overflows ? NULL : realloc(block, bytes));
}

void *copy_items(const void *items, size_t count, size_t size) {
    void *copy = allocate(count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *copy_string(const char *string) {
    return check_allocation(strdup(string));
}

void *grow_array(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (array && needed <= *capacity) {
        return array;
    }
    size_t larger = *capacity ? *capacity * 2 : 8;
    if (larger < needed) {
        larger = needed;
    }
    char *grown = reallocate(array, larger, item_size);
    memset(grown + *capacity * item_size, 0, (larger - *capacity) * item_size);
    *capacity = larger;
    return grown;
}

void *grow_ring(void *ring, size_t *capacity, size_t first, size_t item_size) {
    size_t count = *capacity;
    char *grown = grow_array(ring, capacity, count + 1, item_size);
    memcpy(grown + count * item_size, grown, first * item_size);
    return grown;
}
