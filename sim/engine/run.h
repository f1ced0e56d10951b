/* What the parts of the engine share while they run one kind of traffic, an event at a time. Each
 * file calls only those below it:
 *
 *   loop.c       takes the next arrival or alarm, in virtual time or along the wall clock
 *   workers.c    gives a job to a free worker, or keeps it in a backlog
 *   call.c       takes a job through the layers of its strategy
 *   hedge.c      sends a second attempt beside a slow one
 *   route.c      picks endpoints
 *   in_flight.c  sends, ends and cancels attempts, over a transport
 *   job.c        makes a job, and counts it when it ends
 *
 * Events at one instant run in the order in which they were scheduled; arrivals count as scheduled
 * before the run. */
#pragma once

#include "common/hot_path.h"
#include "sim/engine/loop.h"
#include "sim/scenario/workload.h"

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

/* A job, from when a worker takes it until it ends. */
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
    struct guards guards;
    int64_t cools_until_us;
    struct gate *next;
};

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

    struct pool attempts;
    int64_t attempts_sent;

    int64_t asks;    /* to send, at any layer */
    int64_t tickets; /* given out for places in a line */

    /* Called when a job has ended and the lines that it held up have moved. */
    void (*on_free_worker)(struct run *run, struct process *process);

    struct agenda events;

    struct arrivals arrivals;
    struct process *processes; /* jobs are dealt to them in turn */
    int64_t next_process;
    struct gate *gates;   /* all, through `next` */
    struct stack *stacks; /* for each endpoint, whose limits some layers are told */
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

/* workers.c */

void workers_open(struct run *run);
void workers_close(struct run *run);

/* A job has become due. `row` is its row in a trace. */
void workers_take_job(struct run *run, int64_t due_us, size_t row);

static inline bool has_free_worker(const struct process *process) {
    return !process->workers || process->busy < process->workers;
}

/* call.c */

/* Begins the job's call to the layer at `level`; 0 is the outermost. */
void call_begin(struct run *run, struct job *job, size_t level);

void call_on_alarm(struct run *run, struct alarm *alarm);

/* hedge.c */

/* The job has just sent an attempt. */
void hedge_arm(struct run *run, struct job *job);

/* The job's alarm has rung with that attempt in flight. */
void hedge_send(struct run *run, struct job *job);

/* An attempt has ended. False while the other may still win; otherwise its reply is now the one for
 * the strategy. */
bool hedge_settle(struct run *run, struct attempt *attempt);

/* route.c */

enum { NO_ENDPOINT = MOST_ENDPOINTS };

/* A call begins: forgets its visits, and moves the job to its first endpoint. */
void route_begin(struct run *run, struct job *job);

/* Returns whether another endpoint could cure it. */
bool route_note_failure(struct run *run, struct job *job, size_t endpoint,
                        const struct retrylab_reply *reply);

/* Each may return NO_ENDPOINT. The first is one to go to at once. The second begins a new round,
 * and is one that has failed the call. The third is a better one than the job's own, if any is
 * free. */
size_t route_untried(struct run *run, struct job *job);
size_t route_again(struct run *run, struct job *job);
size_t route_instead(struct run *run, struct job *job);

/* Another that is not avoided, or else the job's own. */
size_t route_hedge(struct run *run, struct job *job);

/* For the oracle: see host_settings.h. */
int64_t route_to_soonest(const struct host_call *host);

/* in_flight.c */

/* Sends the job's request once more. NULL if the transport fails, and the run with it. */
struct attempt *in_flight_send(struct run *run, struct job *job, size_t endpoint);

/* The transport has filled in the outcome: sets the attempt's alarm. */
void in_flight_deliver(struct attempt *attempt);

/* Under virtual time: the work of an attempt that was in a queue begins. */
void in_flight_start(struct ticket *ticket);

/* Its alarm rang. Counts the reply, and notes it as the job's latest. The caller gives the attempt
 * back to its pool, once nothing points into it. */
void in_flight_end(struct attempt *attempt);

/* Hangs up. The alarm will not ring, and the attempt is counted without a reply and given back. */
void in_flight_cancel(struct attempt *attempt);

/* job.c */

/* Works out the size of the run's jobs, which depends on its strategy. */
void jobs_prepare(struct run *run);

static inline struct visit *job_visits(const struct run *run, struct job *job) {
    return (struct visit *)((char *)job + run->visits_offset);
}

static inline void job_move(const struct run *run, struct job *job, size_t endpoint) {
    job->endpoint = endpoint;
    job->gates = job->process->gates + endpoint * MOST_LAYERS;
    endpoint_address(&run->traffic.endpoints[endpoint], run->traffic.workload, &job->request);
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
