/* Amounts stamped with rising times, for sliding windows. A question takes O(log n). */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct history_entry {
    int64_t time_us;
    int64_t total; /* of all amounts ever added, up to and including this one */
};

/* Start from `{0}`. */
struct history {
    struct history_entry *ring;
    size_t capacity; /* a power of two */
    size_t first;
    size_t count;
    int64_t total;
    int64_t forgotten;
};

void history_add(struct history *history, int64_t time_us, int64_t amount);

/* Makes room for so many more entries. A copy of the struct may then add them, at later times, and
 * forget any, with no effect on the original. */
void history_reserve(struct history *history, size_t entries);

/* Forgets entries stamped at or before `time_us`. */
void history_forget_until(struct history *history, int64_t time_us);

/* Forgets the oldest entries for as long as `amount` or more remains. */
void history_keep(struct history *history, int64_t amount);

/* The sum of the remembered entries stamped after `time_us`. */
int64_t history_sum_after(const struct history *history, int64_t time_us);

/* The least T for which the sum after T is at most `amount`. Needs 0 <= amount < history_sum. */
int64_t history_time_leaving(const struct history *history, int64_t amount);

/* Needs an entry. */
int64_t history_newest_us(const struct history *history);

void history_free(struct history *history);

static inline int64_t history_sum(const struct history *history) {
    return history->total - history->forgotten;
}
