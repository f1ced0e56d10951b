#include "sim/engine/agenda.h"

static uint64_t tick_at(int64_t time_us) {
    return (uint64_t)time_us / TICK_US;
}

static uint64_t bit_of(size_t slot) {
    return UINT64_C(1) << slot % WORD_BITS;
}

uint64_t agenda_add(struct agenda *agenda, int64_t time_us, void *item) {
    size_t slot = tick_at(time_us) % WHEEL_TICKS;
    struct wheel_entry *last = agenda->last_of[slot];
    if (tick_at(time_us) - agenda->from_tick >= WHEEL_TICKS ||
        (last && time_us < last->event.key)) {
        return heap_push(&agenda->heap, time_us, item);
    }
    struct wheel_entry *entry = pool_take(&agenda->entries);
    entry->event = (struct heap_entry){time_us, ++agenda->heap.pushed, item};
    agenda->last_of[slot] = entry;
    if (last) {
        entry->next = last->next;
        last->next = entry;
        return entry->event.order;
    }
    entry->next = entry;
    agenda->in_use[slot / WORD_BITS] |= bit_of(slot);
    if (!agenda->soonest || time_us < agenda->soonest->event.key) {
        agenda->soonest = entry;
    }
    return entry->event.order;
}

/* Going round the wheel from `slot`. It must not be empty. */
static struct wheel_entry *first_from(const struct agenda *agenda, size_t slot) {
    uint64_t bits = agenda->in_use[slot / WORD_BITS] >> slot % WORD_BITS;
    while (!bits) {
        slot = (slot / WORD_BITS + 1) * WORD_BITS % WHEEL_TICKS;
        bits = agenda->in_use[slot / WORD_BITS];
    }
    return agenda->last_of[slot + (size_t)__builtin_ctzll(bits)]->next;
}

void agenda_remove(struct agenda *agenda, const struct heap_entry *first) {
    uint64_t tick = tick_at(first->key);
    struct wheel_entry *entry = agenda->soonest;
    if (first == agenda->heap.entries) {
        agenda->from_tick = entry && agenda->from_tick > tick ? agenda->from_tick : tick;
        heap_pop(&agenda->heap);
        return;
    }
    agenda->from_tick = tick;
    size_t slot = tick % WHEEL_TICKS;
    struct wheel_entry *last = agenda->last_of[slot];
    pool_give_back(&agenda->entries, entry);
    if (last != entry) {
        agenda->soonest = last->next = entry->next;
        return;
    }
    agenda->last_of[slot] = NULL;
    agenda->in_use[slot / WORD_BITS] &= ~bit_of(slot);
    agenda->soonest = pool_in_use(&agenda->entries) ? first_from(agenda, slot) : NULL;
}

void agenda_free(struct agenda *agenda) {
    heap_free(&agenda->heap);
    pool_free(&agenda->entries);
}
