/* A job, from when a worker takes it until it ends. */
#pragma once

#include "sim/engine/run.h"

enum job_state {
    JOB_ENDED,
    JOB_BETWEEN_CALLS, /* or before its first */
    JOB_IN_LINE,
    JOB_ASIDE, /* out of the line for a while, keeping its place */
    JOB_IN_FLIGHT,
    JOB_BACKING_OFF,
};

/* A job's call to one layer. */
struct call_state {
    int64_t attempts;
    int64_t counted_from_us; /* the first attempt, moved on by the time spent in line */
    int64_t queued_us;
    int64_t sent_us;
};

struct job {
    struct alarm alarm; /* for the end of a wait, or a hedge; attempts have their own */
    enum job_state state;
    uint32_t level; /* the layer that it waits at */
    struct process *process;
    size_t endpoint;
    struct gate **gates;       /* the process's, at that endpoint */
    struct attempt *in_flight; /* a list, through `sibling` */
    int64_t ticket;            /* the lowest goes first in a line */
    int64_t calls_done;
    uint64_t line_order; /* of its entry in a gate's line, or 0 */
    int64_t steps;       /* counted to catch a strategy that never ends */
    int64_t deadline_us;
    uint64_t random;
    struct job_end end;
    struct request request;
    int64_t most_charge; /* at its endpoint, as a client reckons it */
    int64_t reservation;
    struct call_state calls[]; /* one a layer; the strategies' own states follow */
};

/* What a call has met at one endpoint. */
struct visit {
    int64_t attempts;
    int64_t hint_ends_us;
    bool tried;                    /* since the call last backed off */
    bool dead;                     /* waiting will not help there */
    struct retrylab_reply failure; /* its last */
};

/* Jobs that became due at one instant, from one row, and have no worker yet. */
struct backlog_entry {
    int64_t due_us;
    uint32_t row; /* of a trace */
    int32_t count;
};

/* One copy of the client program: its workers, and the jobs that wait for one. */
struct process {
    struct gate **gates; /* MOST_LAYERS for each endpoint */
    size_t next_turn;    /* of round-robin */
    double hedges_earned;
    int64_t workers; /* 0: no limit */
    int64_t busy;
    int64_t next_job;
    bool filling; /* its free workers are being given jobs */
    struct backlog_entry *backlog;
    size_t backlog_first;
    size_t backlog_end;
    size_t backlog_capacity;
};

/* Works out the size of the run's jobs, which depends on its strategy. */
void jobs_prepare(struct run *run);

static inline struct visit *job_visits(const struct run *run, struct job *job) {
    return (struct visit *)((char *)job + run->visits_offset);
}

static inline void job_move(const struct run *run, struct job *job, size_t endpoint) {
    job->endpoint = endpoint;
    job->gates = job->process->gates + endpoint * MOST_LAYERS;
    traffic_address(&run->traffic, endpoint, &job->request);
    int64_t output_tokens = job->request.output_tokens; /* which a client cannot know */
    job->request.output_tokens = job->request.max_tokens;
    job->most_charge = request_charge(&job->request);
    job->reservation = request_reservation(&job->request);
    job->request.output_tokens = output_tokens;
}

/* The process's next job takes a worker. `row` is its row in a trace. */
struct job *job_start(struct run *run, struct process *process, int64_t due_us, size_t row);

/* Counts the job and frees its worker. The object may be another job's from here on. */
void job_finish(struct run *run, struct job *job);
