/* A run's pending events: soonest first, and those of one instant in the order they were added.
 *
 * It is a timing wheel (Varghese and Lauck, 1987) in front of a heap. The wheel has a queue for
 * each tick of the next two seconds, and takes an event in constant time if it belongs at the end
 * of its queue. Only the rest pay for the heap. */
#pragma once

#include "common/heap.h"
#include "common/units.h"
#include "sim/engine/pool.h"

/* What an event points to. An event is not removed when it is called off: it is skipped, because
 * its alarm no longer has the event's `order`. */
struct alarm {
    uint64_t order;                                     /* 0: not set */
    enum { ALARM_ATTEMPT, ALARM_JOB, ALARM_GATE } kind; /* of the struct that begins with it */
};

enum { TICK_US = 512, WHEEL_TICKS = 4096, WORD_BITS = 64 };

struct wheel_entry {
    struct heap_entry event;
    struct wheel_entry *next; /* in a ring, so the last leads to the first */
};

/* Start from AGENDA_EMPTY. */
struct agenda {
    struct heap heap;
    struct pool entries;
    struct wheel_entry *soonest; /* in the wheel; NULL if it is empty */
    uint64_t from_tick;          /* the wheel holds WHEEL_TICKS from here */
    uint64_t in_use[WHEEL_TICKS / WORD_BITS];
    struct wheel_entry *last_of[WHEEL_TICKS];
};

#define AGENDA_EMPTY                                                                               \
    { .entries.item_bytes = sizeof(struct wheel_entry) }

/* Returns the event's order, as heap_push does. */
uint64_t agenda_add(struct agenda *agenda, int64_t time_us, void *item);

/* NULL when there is none. It is good until the agenda changes. */
static inline const struct heap_entry *agenda_first(const struct agenda *agenda) {
    const struct heap_entry *in_heap = heap_first(&agenda->heap);
    const struct wheel_entry *soonest = agenda->soonest;
    return !soonest || (in_heap && heap_is_before(in_heap, &soonest->event)) ? in_heap
                                                                             : &soonest->event;
}

void agenda_remove(struct agenda *agenda, const struct heap_entry *first);
void agenda_free(struct agenda *agenda);
