/* Moves drivers through time. Several drivers are several kinds of traffic on one key. */
#pragma once

#include "sim/engine/driver.h"

/* What a run on the wall clock tells its caller. */
struct live_watch {
    struct histogram lateness; /* of the loop's own events, in the scenario's time */
    void (*on_jobs_ended)(void *context, int64_t count);
    void *context;
};

/* Runs every job to its end. On the wall clock an interrupt ends the run early, which is no
 * failure; `watch` is used only there. */
bool loop_run(const struct traffic *traffics, size_t count, struct transport *transport,
              struct live_watch *watch, struct error *error);
