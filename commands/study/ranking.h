/* Which strategy did best.
 *
 * Success comes first: only those within 0.1 point of the highest mean are in the running, and of
 * them only those that never collapsed, if there are any. Among these the least
 *
 *     p99 x cbrt(wasted calls + 0.5% of the calls)
 *
 * wins. So half the p99 is worth eight times the waste, and a p99 that is 10% lower only 1.4 times.
 * A call that lost a hedge's race is a price paid on purpose, and no sign of trouble. It is left
 * out of that waste, and multiplies the whole by (1 + cancelled / calls)^2. Noise never changes the
 * order; it only says how sure the order is. */
#pragma once

#include "sim/comparison.h"

enum decider { BY_SUCCESS, BY_COLLAPSE, BY_LATENCY, BY_WASTE, BY_NOTHING, NO_TROUBLE, NO_SUCCESS };

struct ranking {
    const struct summary *best; /* NULL when there is no winner */
    const struct summary *runner_up;
    enum decider decided_by;
    bool beyond_noise;
};

/* It takes two strategies besides the oracle, which is never ranked. */
bool can_rank(const struct comparison *comparison);
struct ranking rank(const struct comparison *comparison);

/* The best, then the best of the rest, and so on. `order` has room for all; returns the count. */
size_t rank_all(const struct comparison *comparison, const struct summary **order);

/* Whether `other` did about as well as `best`. */
bool ranks_level(const struct summary *best, const struct summary *other);
