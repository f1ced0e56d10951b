/* For the code that every attempt, or every request to the mock, goes through. */
#pragma once

#include <string.h>

/* An attempt's steps are many and small, so a HOT function has all that it calls built into it. */
#define HOT __attribute__((flatten))

/* Kept out of a HOT function: few runs need it, or it is needed only once a job. */
#define APART __attribute__((noinline))

/* Past 80 bytes gcc would use `rep stos`, which is slow to start. */
static inline void clear_in_halves(void *object, size_t bytes) {
    size_t half = bytes / 32 * 16;
    memset(object, 0, half);
    memset((char *)object + half, 0, bytes - half);
}
