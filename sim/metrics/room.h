/* What several endpoints can carry for good.
 *
 * Their limits are of different kinds, so they are added as calls: each endpoint has room for what
 * its tightest limit allows of the run's mean call. And a run may lean on an allowance that will
 * run out, with the next endpoint hardly tried; it is then run again with limits that have no
 * allowance. */
#pragma once

#include "sim/metrics/long_run.h"
#include "sim/scenario/endpoints.h"

/* `list` is the scenario's endpoints. As one limit on requests a day. It is UNSET if some endpoint
 * has no limit. */
struct limits_config room_of_all(const struct list *list, const struct tally *tally);

/* Sets `spends_allowance` and `overdraws`, by what each endpoint served. */
void room_note_overdraft(const struct list *list, const struct tally *tally,
                         struct long_run *long_run);

/* Makes limits whose whole allowance, over a run so long, is what they sustain. */
void room_without_allowance(struct limits_config *limits, int64_t duration_us);
