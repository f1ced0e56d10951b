/* The hint: how long the server asked the client to wait. */
#pragma once

#include "include/retrylab.h"

/* The forms that a client reads. retry-after-ms outranks Retry-After. */
enum hint_forms {
    READS_SECONDS = 1 << 0,
    READS_MS = 1 << 1,
    READS_DATE_BY_OWN_CLOCK = 1 << 2,
    READS_DATE_BY_SERVER = 1 << 3, /* against the reply's Date, so a wrong clock does no harm */

    /* JavaScript's habits. */
    READS_LEADING_NUMBER = 1 << 4, /* "6m0s" is 6 s */
    READS_NONSENSE_AS_ZERO = 1 << 5,
    SKIPS_ZERO_MS = 1 << 6, /* when there is a Retry-After too */

    READS_AS_SDKS = READS_SECONDS | READS_MS | READS_DATE_BY_OWN_CLOCK,
    READS_ALL = READS_SECONDS | READS_MS | READS_DATE_BY_SERVER,
};

/* False without a hint in one of these forms. The hint may be negative. */
bool hint_find(const struct retrylab_reply *reply, unsigned forms, int64_t *hint_us);
