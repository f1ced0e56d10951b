/* One probe while it runs: its mock, its process and its time limit. */
#pragma once

#include "commands/check/check.h"
#include "commands/check/stage.h"

/* Exits are noticed, and the machine's noise is sampled, this often. */
#define TICK_US (5 * MILLISECOND_US)

enum probe_run_state { PROBE_PLANNED, PROBE_STARTING, PROBE_RUNNING, PROBE_OVER };

struct probe_run {
    struct probe probe;
    size_t target; /* its place in the suite's list */
    struct stage *stage;
    int64_t patience_us;
    enum probe_run_state state;
    struct mock *mock;
    struct server_config config;
    cJSON *filled;
    int64_t stop_us;
    int64_t exit_us; /* on the mock's clock; 0 until the program exits */
    size_t requests_judged;
    char marker[5]; /* the first token of a streamed answer, unlike any other probe's */
};

bool probe_run_start(struct probe_run *probe_run, struct error *error);

/* Serves the process, and ends it when it has exited, shown enough or run out of time. */
void probe_run_step(struct probe_run *probe_run);

void probe_run_free(struct probe_run *probe_run);
