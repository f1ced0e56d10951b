/* What the parts of a driver share: the clock, the events, and the objects in play. */
#pragma once

#include "common/hot_path.h"
#include "sim/engine/agenda.h"
#include "sim/engine/pool.h"
#include "sim/engine/traffic.h"
#include "sim/engine/transport.h"

struct process;

struct run {
    struct traffic traffic;
    struct transport *transport;
    struct error *error;
    bool failed;
    int64_t now_us;

    struct pool jobs;
    size_t state_offsets[MOST_LAYERS]; /* of each layer's state within a job */
    size_t state_strides[MOST_LAYERS]; /* from one endpoint's to the next; 0 if there is one */
    size_t visits_offset; /* of a job's, one for each endpoint, if it has a route or hedges */
    uint64_t strategy_seed;
    bool ignores_rate_headers;

    struct pool attempts;
    int64_t attempts_sent;
    int64_t attempts_awaited; /* that the transport has yet to deliver */

    int64_t asks;    /* to send, at any layer */
    int64_t tickets; /* given out for places in a line */

    /* Called when a job has ended and the lines that it held up have moved. */
    void (*on_free_worker)(struct run *run, struct process *process);

    struct agenda events;
};

static inline void run_set_alarm(struct run *run, struct alarm *alarm, int64_t time_us) {
    alarm->order = agenda_add(&run->events, time_us, alarm);
}

/* Stops the run with an error that names the strategy. The first error stands. */
static inline void run_fail(struct run *run, const char *what) {
    if (!run->failed) {
        error_set(run->error, "strategy \"%s\" %s", run->traffic.stack->name, what);
    }
    run->failed = true;
}
