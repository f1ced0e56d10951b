/* What the host passes to `admit`: the public call, and behind it a view of the provider that no
 * real client has. Only a strategy that is registered with `sees_provider` may use the view. */
#pragma once

#include "include/retrylab.h"

struct host_call {
    struct retrylab_call call; /* first, so that `admit` can cast its argument */

    /* Now if some endpoint would admit the request now, and the call then goes there. Otherwise an
     * instant before which it would not, or NEVER_US. */
    int64_t (*admits_at_us)(const struct host_call *host);
    struct run *run;
    struct job *job;
};
