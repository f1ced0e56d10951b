#include "sim/engine/loop.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "mockserver/model/service.h"
#include "sim/engine/run.h"

#include <stdlib.h>

/* Between so many events the wall clock is read again and the sockets are served. */
enum { EVENTS_A_TURN = 16 };

/* Under virtual time: often enough that Ctrl-C feels immediate. */
enum { EVENTS_BETWEEN_INTERRUPTS = 4096 };

static void open_run(struct run *run) {
    const struct traffic *traffic = &run->traffic;
    struct tally *tally = traffic->tally;
    tally->workload = traffic->workload;
    tally->may_hedge = traffic->stack->hedge_after_us;
    tally->timeline.keeps_seconds = traffic->workload->trouble_until_us;
    if (traffic->endpoints->name) {
        tally->endpoint_count = traffic->endpoint_count;
        tally->endpoints = allocate(traffic->endpoint_count, sizeof *tally->endpoints);
    }
    for (size_t i = 0; i < tally->endpoint_count; i++) {
        /* A cost is unknown if any call could go where there are no prices. */
        bool lacks_prices = i < endpoints_reached(traffic->stack, traffic->endpoint_count) &&
                            isnan(endpoint_prices(&traffic->endpoints[i], traffic->workload).input);
        tally->endpoints[i] = (struct endpoint_tally){traffic->endpoints[i].name,
                                                      .counts.cost = lacks_prices ? NAN : 0};
    }
    jobs_prepare(run);
    workers_open(run);
    arrivals_start(&run->arrivals, traffic->workload, traffic->seed);
}

static bool is_finished(const struct run *run) {
    return run->traffic.tally->jobs == run->traffic.workload->jobs;
}

/* Holds the tally, from which every figure comes, against the engine's own counts. */
static void check_accounts(const struct run *run) {
    int64_t counted = run->traffic.tally->cancelled;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        counted += run->traffic.tally->replies[cause];
    }
    invariant(run->attempts_sent == counted, "every attempt is accounted for");
    invariant(!is_finished(run) || (!pool_in_use(&run->jobs) && run->arrivals.next_us >= NEVER_US),
              "every job ends once");
}

/* Only a run that failed or was interrupted still has attempts in flight. */
static void close_run(struct run *run) {
    for (size_t i = 0; i < run->attempts.count; i++) {
        struct attempt *attempt = pool_at(&run->attempts, i);
        if (attempt->state != ATTEMPT_OVER) {
            in_flight_cancel(attempt);
        }
    }
    check_accounts(run);
    workers_close(run);
    pool_free(&run->attempts);
    pool_free(&run->jobs);
    agenda_free(&run->events);
}

/* NULL when it is the next arrival's turn. */
static inline const struct heap_entry *first_event(struct run *run) {
    const struct heap_entry *event;
    while ((event = agenda_first(&run->events)) &&
           ((const struct alarm *)event->item)->order != event->order) {
        agenda_remove(&run->events, event); /* it was called off */
    }
    return event && event->key < run->arrivals.next_us ? event : NULL;
}

/* Runs the first event, or without one the next arrival, at its time or later. */
static inline bool step(struct run *run, const struct heap_entry *event, int64_t now_us) {
    invariant(now_us >= run->now_us, "time never goes back");
    run->now_us = now_us;
    if (now_us > LONGEST_US) {
        run_fail(run, now_us >= NEVER_US
                          ? "never ends: jobs are waiting, and nothing will wake them"
                          : "runs past the limit of 10 years of virtual time");
    } else if (event) {
        struct alarm *alarm = event->item;
        agenda_remove(&run->events, event);
        call_on_alarm(run, alarm);
    } else {
        int64_t due_us = run->arrivals.next_us;
        size_t row = run->arrivals.next_row;
        arrivals_advance(&run->arrivals);
        workers_take_job(run, due_us, row);
    }
    return !run->failed;
}

/* Under virtual time, with no other traffic on the transport and no queue. */
static APART HOT bool run_alone(struct run *run) {
    for (int i = 0; i < EVENTS_BETWEEN_INTERRUPTS && !run->failed && !is_finished(run); i++) {
        const struct heap_entry *event = first_event(run);
        step(run, event, event ? event->key : run->arrivals.next_us);
    }
    return !run->failed;
}

/* The unfinished run whose event comes first, or NULL. Without any event, its time is NEVER_US. */
static struct run *soonest(struct run *runs, size_t count, int64_t *time_us) {
    struct run *first = NULL;
    for (struct run *run = runs; run < runs + count; run++) {
        if (!is_finished(run)) {
            const struct heap_entry *event = first_event(run);
            int64_t next_us = event ? event->key : run->arrivals.next_us;
            if (!first || next_us < *time_us) {
                first = run;
                *time_us = next_us;
            }
        }
    }
    return first;
}

/* Moves the queue in which work begins first, if that is by `time_us`. A slot that comes free at an
 * instant goes to those that wait, ahead of whatever else happens then. */
static bool move_a_queue(struct service *const *queues, size_t count, int64_t time_us) {
    struct service *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (service_next_start_us(queues[i]) <= smaller(time_us, NEVER_US - 1)) {
            first = queues[i];
            time_us = service_next_start_us(first);
        }
    }
    if (first) {
        service_advance(first, time_us);
    }
    return first;
}

static bool run_in_virtual_time(struct run *runs, size_t count) {
    const struct transport *transport = runs->transport;
    struct service *queues[MOST_ENDPOINTS];
    size_t queue_count = 0;
    for (size_t i = 0; i < MOST_ENDPOINTS; i++) {
        if (transport->queues[i]) {
            transport->queues[i]->on_start = in_flight_start;
            queues[queue_count++] = transport->queues[i];
        }
    }
    bool is_alone = count == 1 && !queue_count;
    int64_t time_us = 0;
    for (struct run *run; (run = soonest(runs, count, &time_us));) {
        if (move_a_queue(queues, queue_count, time_us)) {
            continue;
        }
        if (!(is_alone ? run_alone(run) : step(run, first_event(run), time_us))) {
            return false;
        }
        if (interrupted()) {
            return fail(run->error, "interrupted");
        }
    }
    for (size_t i = 0; i < queue_count; i++) { /* for the waits of those whose clients left */
        service_advance(queues[i], NEVER_US);
    }
    return true;
}

static bool run_on_wall_clock(struct run *runs, size_t count, struct live_watch *watch) {
    struct transport *transport = runs->transport;
    int64_t next_us = 0;
    int64_t reported = 0;
    for (struct run *run; !interrupted() && (run = soonest(runs, count, &next_us));) {
        int64_t now_us = transport->now_us(transport);
        if (next_us >= NEVER_US && !transport->attempts_awaited) {
            return step(run, first_event(run), next_us); /* which says what is wrong */
        }
        for (int turn = 0; run && next_us <= now_us && turn < EVENTS_A_TURN; turn++) {
            const struct heap_entry *event = first_event(run);
            /* A job that will find no free worker does no harm by arriving late. */
            if (event || has_free_worker(&run->processes[run->next_process])) {
                histogram_add(&watch->lateness, now_us - next_us);
            }
            if (!step(run, event, now_us)) {
                return false;
            }
            run = soonest(runs, count, &next_us);
        }
        if (run && !transport->exchange(transport, next_us, in_flight_deliver, run->error)) {
            return false;
        }
        int64_t ended = 0;
        for (size_t i = 0; i < count; i++) {
            ended += runs[i].traffic.tally->jobs;
        }
        if (ended > reported) {
            watch->on_jobs_ended(watch->context, ended - reported);
        }
        reported = ended;
    }
    return true;
}

bool loop_run(const struct traffic *traffics, size_t count, struct transport *transport,
              struct live_watch *watch, struct error *error) {
    struct run *runs = allocate(count, sizeof *runs);
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct run){traffics[i], transport, error, .events = AGENDA_EMPTY,
                               .attempts.item_bytes = sizeof(struct attempt)};
        open_run(&runs[i]);
    }
    bool fine = transport->exchange ? run_on_wall_clock(runs, count, watch)
                                    : run_in_virtual_time(runs, count);
    for (size_t i = 0; i < count; i++) {
        close_run(&runs[i]);
    }
    free(runs);
    return fine;
}
