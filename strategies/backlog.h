/* The one measure of evidence that `adaptive` learns by: the seconds for which calls have lately
 * been held, less a part of those for which none waited. At 0 all that was learned is forgotten.
 *
 * Below 0 it is a service's credit, and its calls are left to retry as the SDK's would. Holding a
 * batch costs nothing while the limit is full, since its calls wait either way. Holding a service
 * delays calls that would have passed. They differ in how calls come: a batch sends its next call
 * when a reply ends the last, and a service's arrive by themselves. So only an arrival earns credit
 * for the time before it. A retry spends that time, and a call that keeps failing spends far more.
 */
#pragma once

#include "include/retrylab.h"

/* Start from `{0}`, with `asked_us` and `held_until_us` at the first call. */
struct backlog {
    double seconds;
    int64_t asked_us;
    int64_t held_until_us; /* by the last answer: a call that jumps the line finds it not empty */
    int64_t ended_us;      /* when a call last ended, which may have freed a worker */
};

/* Whether this is a new call that no reply has just set off. */
bool backlog_is_arrival(const struct backlog *backlog, const struct retrylab_call *call);

/* The head of the line asks to go. True if the line had emptied, and no backlog is left. */
bool backlog_note_call(struct backlog *backlog, const struct retrylab_call *call,
                       int64_t paused_until_us);

/* A call has failed for the `attempts`th time. */
void backlog_note_failure(struct backlog *backlog, int64_t attempts);
