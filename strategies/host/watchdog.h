/* The event loop catches a strategy whose answers never end a job. This catches one that does not
 * answer at all, or crashes: the program then exits with a line that names it. */
#pragma once

#include "include/retrylab.h"

/* The same strategy, watched. It lasts as long as the program. */
const struct retrylab_strategy *watchdog_guard(const struct retrylab_strategy *strategy);
