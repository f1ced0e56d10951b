#include "common/memory.h"
#include "include/retrylab.h"
#include "sim/engine/agenda.h"
#include "tests/unit/support_scenario.h"

/* Ties, one tick, the wheel's span, its very edge, and far past it. */
static const int64_t spreads_us[] = {1, TICK_US, SECOND_US, (int64_t)TICK_US *WHEEL_TICKS + TICK_US,
                                     HOUR_US};

static int64_t remove_from_both(struct agenda *agenda, struct heap *plain) {
    struct heap_entry expected = heap_pop(plain);
    const struct heap_entry *first = agenda_first(agenda);
    assert_non_null(first);
    assert_int_equal(first->key, expected.key);
    assert_int_equal(first->order, expected.order);
    agenda_remove(agenda, first);
    return expected.key;
}

static void events_come_in_the_order_of_a_plain_heap(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        uint64_t random = seed;
        struct agenda agenda = AGENDA_EMPTY;
        struct heap plain = {0};
        int64_t now_us = 0;
        for (int step = 0; step < 5000; step++) {
            if (plain.count && retrylab_uniform(&random) < (seed % 2 ? 0.45 : 0.6)) {
                int64_t due_us = remove_from_both(&agenda, &plain);
                /* One that was called off is removed before its time. */
                now_us = retrylab_random(&random) % 8 ? larger(now_us, due_us) : now_us;
                continue;
            }
            size_t kinds = 1 + seed % COUNT_OF(spreads_us);
            int64_t spread_us = spreads_us[retrylab_random(&random) % kinds];
            int64_t time_us = now_us + (int64_t)(retrylab_random(&random) % (uint64_t)spread_us);
            assert_int_equal(agenda_add(&agenda, time_us, NULL), heap_push(&plain, time_us, NULL));
        }
        while (plain.count) {
            remove_from_both(&agenda, &plain);
        }
        assert_null(agenda_first(&agenda));
        agenda_free(&agenda);
        heap_free(&plain);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(events_come_in_the_order_of_a_plain_heap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
