/* One run of an arm: its rows, one for each class of traffic, together on one provider. Where it
 * cannot show the long run, others are made aside, and its figures are held to theirs. */
#pragma once

#include "sim/comparison.h"
#include "sim/engine/loop.h"

struct arm_run {
    size_t count; /* 0 until it is made */
    struct tally *tallies;
    struct figures figures[MOST_CLASSES];
};

/* Either way, free the run. */
bool arm_run_make(const struct scenario *arm, const struct run_options *options, uint64_t seed,
                  struct live_watch *watch, struct arm_run *run, struct error *error);
void arm_run_free(struct arm_run *run);
