/* Which endpoint a call goes to. The layer with the route makes each of its attempts at one
 * endpoint, through that endpoint's own gates.
 *
 * After a failure that another endpoint could cure, the call goes at once to one that it has not
 * tried. When all were tried it backs off, as the strategy of the one that it returns to says. An
 * endpoint is avoided while it cools down, or while its strategy holds its line. */
#pragma once

#include "sim/engine/call.h"

enum { NO_ENDPOINT = MOST_ENDPOINTS };

/* A call begins: forgets its visits, and moves the job to its first endpoint. */
void route_begin(struct run *run, struct job *job);

/* Returns whether another endpoint could cure it. */
bool route_note_failure(struct run *run, struct job *job, size_t endpoint,
                        const struct retrylab_reply *reply);

/* Each may return NO_ENDPOINT. The first is one to go to at once. The second begins a new round,
 * and is one that has failed the call. The third is a better one than the job's own, if any is
 * free. */
size_t route_untried(struct run *run, struct job *job);
size_t route_again(struct run *run, struct job *job);
size_t route_instead(struct run *run, struct job *job);

/* Another that is not avoided, or else the job's own. */
size_t route_hedge(struct run *run, struct job *job);

/* For the oracle: see host_settings.h. */
int64_t route_to_soonest(struct run *run, struct job *job);
