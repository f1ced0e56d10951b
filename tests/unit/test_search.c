/* The search of `plan`, on made-up landscapes whose answers are plain to see. */
#include "commands/search/search.h"
#include "tests/unit/support_scenario.h"

#include <stdlib.h>

struct landscape {
    int64_t from;
    int64_t to;
    int64_t island; /* passes too */
    int64_t hole;   /* fails all the same */
};

static int64_t stride(int64_t step, double factor) {
    return larger(step + 1, (int64_t)((double)step * factor));
}

static struct trial test(void *context, int64_t step) {
    const struct landscape *land = context;
    bool inside = step >= land->from && step <= land->to && step != land->hole;
    return (struct trial){.step = step, .judgement.passed = inside || step == land->island};
}

static void check(struct landscape land, int64_t first, int64_t last) {
    struct search search = {1, 1000000, false, stride, test, .context = &land};
    struct stretch found = search_run(&search);
    assert_int_equal(found.first, first);
    assert_int_equal(found.last, last);
    assert_in_range(search.tried_count, 1, 200);
    free(search.tried);
}

static void it_finds_both_edges(void **state) {
    (void)state;
    check((struct landscape){.from = 723, .to = INT64_MAX}, 723, -1);
    check((struct landscape){.from = 1, .to = 4000}, 1, 4000);
    check((struct landscape){.from = 2, .to = 0}, -1, -1);
    for (int64_t from = 1; from < 3000; from += 7) {
        check((struct landscape){.from = from, .to = from + from / 7}, from, from + from / 7);
    }
}

static void it_looks_past_a_ragged_edge(void **state) {
    (void)state;
    check((struct landscape){.from = 500, .to = INT64_MAX, .island = 497}, 497, -1);
    for (int64_t hole = 501; hole < 504; hole++) {
        check((struct landscape){.from = 500, .to = INT64_MAX, .hole = hole}, 500, -1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_both_edges),
        cmocka_unit_test(it_looks_past_a_ragged_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
