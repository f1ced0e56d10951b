/* The limit behind `slow_down`: a request is refused once those served in the last 60 s reach
 * max(floor, growth x those served in the 60 s before). As the earlier minute's requests age out
 * the threshold falls, so an instant that passes can be followed by one that does not. */
#pragma once

#include "common/history.h"
#include "mockserver/model/config.h"

void ramp_record(struct history *served, int64_t now_us);

/* `time_us` if a request would pass then, with no other traffic. Otherwise a later instant before
 * which none can. */
int64_t ramp_next_chance_us(const struct ramp_config *config, const struct history *served,
                            int64_t time_us);
