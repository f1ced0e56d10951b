/* How many calls a process may have in flight, once a server has shown that too many hurt.
 *
 * A server that refuses what it has no slot for shows its capacity: the calls that it held when it
 * refused one. That is a ceiling (ceiling.h). In a full outage it holds none, and none is set.
 *
 * A server that queues refuses nothing, and does harm when a wait outlasts the timeout. By Little's
 * law a wait is in proportion to the calls in flight, so after a run of timeouts each answer says
 * how many would wait half of what the timeout leaves. That holds for any number of processes. */
#pragma once

#include "strategies/ceiling.h"
#include "strategies/pause.h"

/* Start from `{0}`: any number. */
struct permits {
    struct ceiling most;
    double timeout_s; /* 0 unless timeouts set it */
};

/* `ahead` calls were in flight when the one that failed, or was answered, was sent. An
 * overload gives the spread to add to the pause. */
double permits_note_overload(struct permits *permits, const struct failure_run *run, int64_t ahead,
                             double per_minute);
void permits_note_timeout(struct permits *permits, const struct failure_run *run, int64_t ahead);
void permits_note_answer(struct permits *permits, int64_t ahead, double took_s, double quickest_s);
