/* The client's processes. Jobs are dealt to them in turn, and wait in a backlog for a worker. */
#pragma once

#include "sim/engine/call.h"

struct workers {
    struct process *processes;
    struct gate **gates;  /* each process's; a shared layer uses the first process's */
    struct stack *stacks; /* for each endpoint, whose limits some layers are told */
    int64_t next_process;
};

void workers_open(struct workers *workers, struct run *run);
void workers_close(struct workers *workers, const struct run *run);

/* A job has become due. `row` is its row in a trace. */
void workers_take_job(struct workers *workers, struct run *run, int64_t due_us, size_t row);

/* Whether the next job would start at once. */
bool workers_can_start(const struct workers *workers);
