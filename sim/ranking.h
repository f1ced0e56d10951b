/* Which strategy did best: the highest success rate; within noise or 0.1 point of it, the lowest
 * p99 latency; within 10% of that, the fewest wasted calls. */
#ifndef SIM_RANKING_H
#define SIM_RANKING_H

#include "sim/comparison.h"

enum decider { BY_SUCCESS, BY_LATENCY, BY_WASTE, BY_NOTHING, NO_TROUBLE, NO_SUCCESS };

struct ranking {
    const struct summary *best; /* NULL when there is no winner */
    const struct summary *runner_up;
    enum decider decided_by;
    bool beyond_noise;
};

/* It takes two strategies besides the oracle, which is never ranked. */
bool can_rank(const struct comparison *comparison);
struct ranking rank(const struct comparison *comparison);

/* Whether `other` did as well as `best`, as far as the runs can tell. */
bool ranks_level(const struct summary *best, const struct summary *other);

#endif
