/* A real program run once for each process of a batch, against one mock. */
#pragma once

#include "sim/metrics/tally.h"
#include "sim/scenario/scenario.h"

struct fleet {
    const struct scenario *scenario;
    const char *command; /* for the shell */
    uint64_t seed;
    double speed;
    bool intercepts;
    struct tool_use *tools;
};

/* `tally` starts from `{0}`. An interrupt is a failure, and so is a crash. If a process gave up on
 * jobs and said so by its status, `*exit` gets the row's `exit`, for the caller to free. */
bool fleet_run(const struct fleet *fleet, struct tally *tally, struct figures *figures,
               cJSON **exit, struct error *error);

/* A program is handed its jobs all at once, so the workload must be a batch. */
bool fleet_can_run(const struct scenario *scenario, struct error *error);
