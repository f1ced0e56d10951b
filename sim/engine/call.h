/* A job's way through the layers of its strategy. */
#pragma once

#include "sim/engine/job.h"
#include "strategies/host_settings.h"

/* One layer of the strategy in one process, and under a route at one endpoint: its state, and the
 * line of calls that wait for it. */
struct gate {
    struct alarm alarm;
    int64_t alarm_us;
    size_t level;
    const struct layer *layer;
    struct process *process; /* the first, if it is shared */
    bool has_line;
    bool serving; /* serve_line is on the stack */
    bool yields;  /* its line is leaving for an endpoint that is free sooner */
    int64_t workers;
    int64_t in_flight;
    int64_t in_line;
    int64_t idle_asks; /* since a call last moved */
    struct heap line;  /* of jobs, by ticket */
    void *state;
    struct budget budget;
    struct breaker breaker;
    int64_t cools_until_us;
};

/* Begins the job's call to the layer at `level`; 0 is the outermost. */
void call_begin(struct run *run, struct job *job, size_t level);

void call_on_attempt_alarm(struct run *run, struct attempt *attempt);
void call_on_job_alarm(struct run *run, struct job *job);
void call_on_gate_alarm(struct run *run, struct gate *gate);
