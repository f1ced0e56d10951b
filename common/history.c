#include "common/history.h"

#include "common/memory.h"

#include <stdlib.h>

static struct history_entry *entry_at(const struct history *history, size_t index) {
    return &history->ring[(history->first + index) & (history->capacity - 1)];
}

void history_reserve(struct history *history, size_t entries) {
    while (history->count + entries > history->capacity) {
        history->ring =
            grow_ring(history->ring, &history->capacity, history->first, sizeof *history->ring);
    }
}

void history_add(struct history *history, int64_t time_us, int64_t amount) {
    if (amount == 0) {
        return;
    }
    history->total += amount;
    if (history->count == 0 || history_newest_us(history) != time_us) {
        history_reserve(history, 1);
        history->count++;
    }
    *entry_at(history, history->count - 1) = (struct history_entry){time_us, history->total};
}

static void forget_oldest(struct history *history, size_t count) {
    history->forgotten = entry_at(history, count - 1)->total;
    history->first = (history->first + count) & (history->capacity - 1);
    history->count -= count;
}

/* In strides, since each copy of a history forgets the same entries again. */
void history_forget_until(struct history *history, int64_t time_us) {
    while (history->count && entry_at(history, 0)->time_us <= time_us) {
        size_t count = 1;
        while (2 * count <= history->count &&
               entry_at(history, 2 * count - 1)->time_us <= time_us) {
            count *= 2;
        }
        forget_oldest(history, count);
    }
}

void history_keep(struct history *history, int64_t amount) {
    while (history->count && history->total - entry_at(history, 0)->total >= amount) {
        forget_oldest(history, 1);
    }
}

int64_t history_sum_after(const struct history *history, int64_t time_us) {
    size_t low = 0;
    for (size_t high = history->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (entry_at(history, middle)->time_us <= time_us) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? history->total - entry_at(history, low - 1)->total : history_sum(history);
}

int64_t history_time_leaving(const struct history *history, int64_t amount) {
    int64_t total = history->total - amount;
    size_t low = 0;
    /* Usually the oldest entry is the answer. */
    for (size_t high = entry_at(history, 0)->total >= total ? 0 : history->count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (entry_at(history, middle)->total < total) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return entry_at(history, low)->time_us;
}

int64_t history_newest_us(const struct history *history) {
    return entry_at(history, history->count - 1)->time_us;
}

void history_free(struct history *history) {
    free(history->ring);
    *history = (struct history){0};
}
