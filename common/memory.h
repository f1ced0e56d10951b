/* Allocation that never returns NULL: without memory the program says so and exits. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *check_allocation(void *block) __attribute__((returns_nonnull));
/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *copy_items(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));

/* Returns `array` with room for `needed` items. New items are zeroed. */
void *grow_array(void *array, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));

/* Doubles a full ring whose oldest item is at `first`, which stays its place. */
void *grow_ring(void *ring, size_t *capacity, size_t first, size_t item_size)
    __attribute__((returns_nonnull));
