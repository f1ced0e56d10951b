/* Going in, each layer admits the job, at once or from a line, and the innermost sends. Coming out,
 * each layer sees the reply, and the first that retries keeps the job.
 *
 * This code is re-entrant, because one event can move many jobs at the same instant. A job that
 * comes out frees a permit, so its line is served; the next job may be refused there and come out
 * too; its worker then begins another job (`on_free_worker`), which joins the same line. Three
 * rules keep that safe:
 *
 * - A line has one server. While `serving` is set, an inner serve_line returns at once, and the
 *   outer loop finds whoever joined. `filling` does the same for a process's workers. So the depth
 *   of the stack does not grow with the number of jobs.
 * - A reply never comes from inside a send. It always waits for its attempt's alarm.
 * - After job_finish the object may be another job's, so nothing reads it again. */
#include "sim/engine/run.h"

/* Far past any real policy. They turn a strategy that never ends into an error. */
#define MOST_ATTEMPTS_A_JOB 100000
#define MOST_ATTEMPTS_A_RUN 2000000000
#define MOST_IDLE_ASKS 1000000

static const struct retrylab_reply not_sent = {.ending = RETRYLAB_NOT_SENT};

static void serve_line(struct run *run, struct gate *gate);
static void come_out(struct run *run, struct job *job, size_t levels,
                     const struct retrylab_reply *reply);

static inline bool is_routed(const struct run *run, size_t level) {
    return level == run->traffic.stack->route_level;
}

/* Under a route, the strategy sees only what the call did at this endpoint. */
static struct retrylab_call call_of(const struct run *run, struct job *job, size_t level) {
    const struct gate *gate = job->gates[level];
    const struct layer *layer = gate->layer;
    const struct call_state *state = &job->calls[level];
    return (struct retrylab_call){
        .now_us = run->now_us,
        .settings = &layer->settings,
        .rules = layer->strategy->rules,
        .job = (char *)job + run->state_offsets[level] + job->endpoint * run->state_strides[level],
        .process = gate->state,
        .attempts =
            is_routed(run, level) ? job_visits(run, job)[job->endpoint].attempts : state->attempts,
        .in_flight = gate->in_flight,
        .in_line = gate->in_line - (job->line_order != 0),
        .workers = gate->workers,
        .queued_us = state->queued_us,
        .sent_us = state->sent_us,
        .tokens = job->most_charge,
        .random = &job->random,
        .reserved_tokens = job->reservation,
    };
}

static void wait_until(struct run *run, struct job *job, enum job_state state, size_t level,
                       int64_t until_us) {
    job->state = state;
    job->level = (uint32_t)level;
    until_us = smaller(larger(until_us, run->now_us), job->deadline_us);
    job->alarm.order = 0;
    if (until_us < NEVER_US) {
        run_set_alarm(run, &job->alarm, until_us);
    }
}

static void go_in(struct run *run, struct job *job, size_t level) {
    struct call_state *state = &job->calls[level];
    struct gate *gate = job->gates[level];
    gate->in_flight++;
    int64_t earlier =
        is_routed(run, level) ? job_visits(run, job)[job->endpoint].attempts++ : state->attempts;
    if (gate->has_line) {
        guards_note_send(&gate->guards, &gate->layer->host, run->now_us, !earlier);
    }
    state->sent_us = run->now_us;
    state->counted_from_us =
        state->attempts++ ? state->counted_from_us + run->now_us - state->queued_us : run->now_us;
    if (level + 1 < run->traffic.stack->depth) {
        call_begin(run, job, level + 1);
    } else {
        job->state = JOB_IN_FLIGHT;
        if (in_flight_send(run, job, job->endpoint) && run->traffic.stack->hedge_after_us) {
            hedge_arm(run, job);
        }
    }
}

static void join_line(struct run *run, struct job *job, size_t level) {
    struct gate *gate = job->gates[level];
    wait_until(run, job, JOB_IN_LINE, level, NEVER_US);
    job->line_order = heap_push(&gate->line, job->ticket, job);
    gate->in_line++;
    if (gate->in_line == 1 || heap_first(&gate->line)->item == job) {
        serve_line(run, gate);
    }
}

/* With its old ticket, so that it keeps its place. */
static void rejoin_line(struct run *run, struct job *job, size_t level) {
    if (++job->steps > MOST_IDLE_ASKS) {
        run_fail(run, "never ends: it put off one call a million times");
    } else {
        join_line(run, job, level);
    }
}

static void leave_line(struct gate *gate, struct job *job) {
    job->line_order = 0;
    job->alarm.order = 0;
    gate->in_line--;
    gate->yields &= gate->in_line > 0;
    gate->idle_asks = 0;
}

static void ask_to_send(struct run *run, struct job *job, size_t level) {
    job->calls[level].queued_us = run->now_us;
    if (++job->steps > MOST_ATTEMPTS_A_JOB * (int64_t)run->traffic.stack->depth) {
        run_fail(run, "never ends a job: it is past the limit of 100,000 attempts");
    } else if (++run->asks > MOST_ATTEMPTS_A_RUN) {
        run_fail(run, "is past the limit of 2 billion attempts in a run");
    } else if (job->gates[level]->has_line) {
        job->ticket = ++run->tickets;
        join_line(run, job, level);
    } else {
        go_in(run, job, level);
    }
}

APART HOT void call_begin(struct run *run, struct job *job, size_t level) {
    job->calls[level].attempts = 0;
    size_t bytes = run->traffic.stack->layers[level].strategy->job_size;
    if (is_routed(run, level)) {
        bytes = run->state_strides[level] * run->traffic.endpoint_count;
        route_begin(run, job);
    }
    memset((char *)job + run->state_offsets[level], 0, bytes);
    ask_to_send(run, job, level);
}

static bool note_reason(struct run *run, struct job *job, struct retrylab_step step) {
    if (step.action != RETRYLAB_GIVE_UP || (unsigned)step.reason >= REASON_COUNT) {
        run_fail(run, "answered with an action or a reason that is not allowed there");
        return false;
    }
    job->end.reason = step.reason;
    return true;
}

/* True, unless that would take the call past its time. */
static bool tries_again_at(struct run *run, struct job *job, size_t level, int64_t until_us) {
    int64_t max_elapsed_us = job->gates[level]->layer->settings.max_elapsed_us;
    if (max_elapsed_us && until_us - job->calls[level].counted_from_us > max_elapsed_us) {
        job->end.reason = RETRYLAB_MAX_ELAPSED;
        return false;
    }
    wait_until(run, job, JOB_BACKING_OFF, level, until_us);
    return true;
}

/* A layer that only limits has nothing to add to the reason of the one it wraps. */
static bool is_out_of_attempts(const struct run *run, struct job *job, size_t level) {
    if (job->calls[level].attempts > 1 || level + 1 == run->traffic.stack->depth) {
        job->end.reason = RETRYLAB_MAX_ATTEMPTS;
    }
    return false;
}

static bool strategy_retries(struct run *run, struct job *job, size_t level,
                             const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct gate *gate = job->gates[level];
    if (!gate->layer->strategy->retry) {
        return is_out_of_attempts(run, job, level);
    }
    struct retrylab_step step = gate->layer->strategy->retry(call, reply);
    if (step.action != RETRYLAB_WAIT && step.action != RETRYLAB_SEND) {
        note_reason(run, job, step);
        return false;
    }
    if (gate->has_line && !budget_take_retry(&gate->guards, &gate->layer->host, run->now_us)) {
        job->end.reason = RETRYLAB_RETRY_BUDGET;
        return false;
    }
    return tries_again_at(run, job, level,
                          larger(step.action == RETRYLAB_WAIT ? step.until_us : 0, run->now_us));
}

/* Goes on to another endpoint, or backs off from one that may yet answer. `reply` is NULL where the
 * job's own has refused it unsent. */
static APART bool fails_over(struct run *run, struct job *job, size_t level,
                             const struct retrylab_reply *reply) {
    size_t next = route_untried(run, job);
    if (next != NO_ENDPOINT) {
        job_move(run, job, next);
        job->calls[level].counted_from_us =
            job->calls[level].attempts ? job->calls[level].counted_from_us : run->now_us;
        return tries_again_at(run, job, level, run->now_us);
    }
    next = route_again(run, job);
    if (next != NO_ENDPOINT) {
        job_move(run, job, next);
        reply = &job_visits(run, job)[next].failure;
    }
    struct retrylab_call call = call_of(run, job, level);
    return reply && strategy_retries(run, job, level, &call, reply);
}

/* True if the layer keeps the job for another attempt. */
static bool retries(struct run *run, struct job *job, size_t level,
                    const struct retrylab_call *call, const struct retrylab_reply *reply) {
    bool is_curable = is_routed(run, level) && route_note_failure(run, job, job->endpoint, reply);
    if (run->now_us >= job->deadline_us) {
        job->end.reason = RETRYLAB_DEADLINE;
        return false;
    }
    if (job->calls[level].attempts >= call->settings->max_attempts) {
        return is_out_of_attempts(run, job, level);
    }
    return is_curable ? fails_over(run, job, level, reply)
                      : strategy_retries(run, job, level, call, reply);
}

/* Shows the reply to the `levels` outermost layers, from the inside. */
static void come_out(struct run *run, struct job *job, size_t levels,
                     const struct retrylab_reply *reply) {
    struct process *process = job->process;
    struct gate **gates = job->gates; /* which a route may change */
    bool succeeded = retrylab_succeeded(reply);
    bool kept = false;
    size_t level = levels;
    while (!kept && level > 0) {
        struct gate *gate = gates[--level];
        const struct layer *layer = gate->layer;
        gate->in_flight--;
        if (layer->strategy->observe || layer->host.breaker_threshold || !succeeded) {
            struct retrylab_call call = call_of(run, job, level);
            if (layer->host.breaker_threshold) {
                breaker_observe(&gate->guards, &layer->host, &call, reply);
            }
            if (layer->strategy->observe) {
                layer->strategy->observe(&call, reply);
            }
            kept = !succeeded && retries(run, job, level, &call, reply);
        }
    }
    bool has_next_call = succeeded && ++job->calls_done < run->traffic.workload->calls;
    if (has_next_call) {
        job->steps = 0;
        job->end.last_cause = CAUSE_NOT_SENT;
        wait_until(run, job, JOB_BETWEEN_CALLS, 0, run->now_us);
        kept = true;
    } else if (!kept) {
        job_finish(run, job);
    }
    while (levels > level) {
        struct gate *gate = gates[--levels];
        if (gate->in_line) {
            serve_line(run, gate);
        }
    }
    if (!kept) {
        run->on_free_worker(run, process);
    }
}

/* A job that leaves a line early leaves its entry behind. The object may since have joined another
 * line, where the same `order` can occur, so the ticket and the gate must match too. */
static bool still_waits(const struct gate *gate, const struct heap_entry *entry) {
    const struct job *job = entry->item;
    return job->line_order == entry->order && job->ticket == entry->key &&
           job->gates[job->level] == gate;
}

static struct job *head_of_line(struct gate *gate) {
    const struct heap_entry *first;
    while ((first = heap_first(&gate->line)) && !still_waits(gate, first)) {
        heap_pop(&gate->line);
    }
    return first ? first->item : NULL;
}

static struct retrylab_step ask_admit(struct run *run, struct gate *gate, struct job *job) {
    const struct layer *layer = gate->layer;
    if (run->now_us >= job->deadline_us) {
        return retrylab_give_up(RETRYLAB_DEADLINE);
    }
    if (layer->settings.concurrency && gate->in_flight >= layer->settings.concurrency) {
        return retrylab_park();
    }
    if (breaker_refuses(&gate->guards, &layer->host, run->now_us)) {
        return retrylab_give_up(RETRYLAB_REFUSED_LOCALLY);
    }
    if (!layer->strategy->admit) {
        return retrylab_send();
    }
    struct host_call host = {call_of(run, job, gate->level), route_to_soonest, run, job};
    return layer->strategy->admit(&host.call);
}

static void hold_line(struct run *run, struct gate *gate, int64_t until_us) {
    if (until_us <= run->now_us) {
        run_fail(run, "stops time: it waits for an instant that has already come");
    } else if (!gate->alarm.order || until_us < gate->alarm_us) {
        gate->alarm_us = until_us;
        run_set_alarm(run, &gate->alarm, smaller(until_us, NEVER_US));
    }
}

static APART void refuse(struct run *run, struct job *job, const struct gate *gate) {
    if (is_routed(run, gate->level) && run->now_us < job->deadline_us) {
        job_visits(run, job)[job->endpoint].dead = true;
        if (fails_over(run, job, gate->level, NULL)) {
            return;
        }
    }
    int status = gate->layer->traits.router ? gate->layer->traits.router->refuses_with : 0;
    come_out(run, job, gate->level,
             status ? &(struct retrylab_reply){.status = status} : &not_sent);
}

/* A route's lines work as one. A held line yields to an endpoint that is free sooner, but a job
 * goes only when it would be first there. So each send moves a job or two, and not a whole line. */
static bool awaits_turn_at(struct job *job, size_t endpoint) {
    const struct job *first =
        endpoint == NO_ENDPOINT
            ? NULL
            : head_of_line(job->process->gates[endpoint * MOST_LAYERS + job->level]);
    return first && first->ticket < job->ticket;
}

/* When one line has moved, the turn may have come for the head of another. */
static APART void serve_yielding_lines(struct run *run, const struct gate *moved) {
    for (size_t i = 0; i < run->traffic.endpoint_count && !run->failed; i++) {
        struct gate *gate = moved->process->gates[i * MOST_LAYERS + moved->level];
        struct job *job = gate != moved && gate->yields ? head_of_line(gate) : NULL;
        if (job && !awaits_turn_at(job, route_instead(run, job))) {
            serve_line(run, gate);
        }
    }
}

static APART void change_line(struct run *run, struct job *job, size_t endpoint) {
    struct call_state *state = &job->calls[job->level];
    state->counted_from_us += run->now_us - state->queued_us;
    state->queued_us = run->now_us;
    job_move(run, job, endpoint);
    rejoin_line(run, job, job->level);
}

/* False if the head of the line stays in it. */
static bool serve_head(struct run *run, struct gate *gate, struct job *job) {
    size_t instead = gate->yields ? route_instead(run, job) : NO_ENDPOINT;
    struct retrylab_step step =
        instead == NO_ENDPOINT ? ask_admit(run, gate, job) : retrylab_park();
    if (step.action == RETRYLAB_WAIT) {
        hold_line(run, gate, step.until_us);
        instead = is_routed(run, gate->level) ? route_instead(run, job) : NO_ENDPOINT;
    }
    gate->yields = instead != NO_ENDPOINT;
    if (gate->yields ? awaits_turn_at(job, instead)
                     : step.action == RETRYLAB_WAIT || step.action == RETRYLAB_PARK) {
        return false;
    }
    heap_pop(&gate->line);
    leave_line(gate, job);
    if (instead != NO_ENDPOINT) {
        change_line(run, job, instead);
    } else if (step.action == RETRYLAB_SEND) {
        go_in(run, job, gate->level);
    } else if (step.action == RETRYLAB_STEP_ASIDE) {
        gate->in_flight++;
        wait_until(run, job, JOB_ASIDE, gate->level, step.until_us);
    } else if (note_reason(run, job, step)) {
        refuse(run, job, gate);
    }
    return true;
}

/* Asks the layer about the head of its line, until it tells one to wait. */
static APART void serve_line(struct run *run, struct gate *gate) {
    if (gate->serving) {
        return;
    }
    gate->serving = true;
    for (bool moves = true; moves && !run->failed;) {
        struct job *job = head_of_line(gate);
        moves = job && serve_head(run, gate, job);
    }
    gate->serving = false;
    if (is_routed(run, gate->level)) {
        serve_yielding_lines(run, gate);
    }
}

static void on_job_alarm(struct run *run, struct job *job) {
    if (job->state == JOB_IN_FLIGHT) {
        hedge_send(run, job);
        return;
    }
    struct gate *gate = job->gates[job->level];
    if (job->state == JOB_IN_LINE) {
        leave_line(gate, job);
    }
    gate->in_flight -= job->state == JOB_ASIDE;
    if (run->now_us >= job->deadline_us) {
        job->end.reason = RETRYLAB_DEADLINE;
        come_out(run, job, job->level, &not_sent);
        serve_line(run, gate);
    } else if (job->state == JOB_BETWEEN_CALLS) {
        call_begin(run, job, 0);
    } else if (job->state == JOB_BACKING_OFF) {
        ask_to_send(run, job, job->level);
    } else {
        rejoin_line(run, job, job->level);
        serve_line(run, gate);
    }
}

void call_on_alarm(struct run *run, struct alarm *alarm) {
    alarm->order = 0;
    if (alarm->kind == ALARM_ATTEMPT) {
        struct attempt *attempt = (struct attempt *)alarm;
        in_flight_end(attempt);
        if (!run->traffic.stack->hedge_after_us || hedge_settle(run, attempt)) {
            come_out(run, attempt->job, run->traffic.stack->depth, &attempt->outcome.reply);
        }
        pool_give_back(&run->attempts, attempt);
    } else if (alarm->kind == ALARM_JOB) {
        on_job_alarm(run, (struct job *)alarm);
    } else {
        struct gate *gate = (struct gate *)alarm;
        if (++gate->idle_asks > MOST_IDLE_ASKS) {
            run_fail(run, "never ends: it put off one call a million times");
        }
        serve_line(run, gate);
    }
}
