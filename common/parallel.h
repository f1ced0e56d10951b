#pragma once

#include "common/error.h"

struct parallel {
    size_t threads; /* 0: one for each core that the process may use */

    /* Optional; called by one thread at a time. */
    void (*progress)(size_t done, size_t count);
};

/* Calls `task` for each index below `count`. After a failure no more begin, and the error is that
 * of the lowest index, so it does not depend on the number of threads. */
bool parallel_for(const struct parallel *how, size_t count,
                  bool (*task)(void *context, size_t index, struct error *error), void *context,
                  struct error *error);

size_t usable_cores(void);
