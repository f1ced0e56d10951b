#include "sim/engine/driver.h"

#include "common/memory.h"
#include "sim/engine/in_flight.h"
#include "sim/engine/invariant.h"
#include "sim/engine/workers.h"
#include "sim/scenario/arrivals.h"

#include <stdlib.h>

struct driver {
    struct run run;
    struct workers workers;
    struct arrivals arrivals;
};

struct driver *driver_open(const struct traffic *traffic, struct transport *transport,
                           struct error *error) {
    struct driver *driver = allocate(1, sizeof *driver);
    driver->run = (struct run){.traffic = *traffic,
                               .transport = transport,
                               .error = error,
                               .events = AGENDA_EMPTY,
                               .attempts.item_bytes = sizeof(struct attempt)};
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
    jobs_prepare(&driver->run);
    workers_open(&driver->workers, &driver->run);
    arrivals_start(&driver->arrivals, traffic->workload, traffic->seed);
    return driver;
}

/* Only a run that failed or was interrupted has any. */
static void cancel_attempts(struct run *run) {
    for (size_t i = 0; i < run->attempts.count; i++) {
        struct attempt *attempt = pool_at(&run->attempts, i);
        if (attempt->state != ATTEMPT_OVER) {
            in_flight_cancel(attempt);
        }
    }
}

/* Holds the tally, from which every figure comes, against the engine's own counts. */
static void check_accounts(const struct driver *driver) {
    const struct run *run = &driver->run;
    int64_t replies = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        replies += run->traffic.tally->replies[cause];
    }
    invariant(run->attempts_sent == replies + run->traffic.tally->cancelled,
              "every attempt is accounted for");
    invariant(!driver_finished(driver) ||
                  (!pool_in_use(&run->jobs) && driver->arrivals.next_us >= NEVER_US),
              "every job ends once");
}

void driver_close(struct driver *driver) {
    struct run *run = &driver->run;
    cancel_attempts(run);
    check_accounts(driver);
    workers_close(&driver->workers, run);
    pool_free(&run->attempts);
    pool_free(&run->jobs);
    agenda_free(&run->events);
    free(driver);
}

bool driver_finished(const struct driver *driver) {
    return driver->run.traffic.tally->jobs == driver->run.traffic.workload->jobs;
}

static inline const struct heap_entry *first_event(struct driver *driver) {
    const struct heap_entry *event;
    while ((event = agenda_first(&driver->run.events)) &&
           ((const struct alarm *)event->item)->order != event->order) {
        agenda_remove(&driver->run.events, event); /* it was called off */
    }
    return event && event->key < driver->arrivals.next_us ? event : NULL;
}

int64_t driver_next_us(struct driver *driver) {
    const struct heap_entry *event = first_event(driver);
    return event ? event->key : driver->arrivals.next_us;
}

bool driver_next_only_queues(struct driver *driver) {
    return !first_event(driver) && !workers_can_start(&driver->workers);
}

static void ring(struct run *run, struct alarm *alarm) {
    alarm->order = 0;
    switch (alarm->kind) {
    case ALARM_ATTEMPT:
        call_on_attempt_alarm(run, (struct attempt *)alarm);
        break;
    case ALARM_JOB:
        call_on_job_alarm(run, (struct job *)alarm);
        break;
    case ALARM_GATE:
        call_on_gate_alarm(run, (struct gate *)alarm);
        break;
    }
}

/* Without an event, it is the next arrival's turn. */
static inline void run_event(struct driver *driver, const struct heap_entry *event,
                             int64_t now_us) {
    struct run *run = &driver->run;
    invariant(now_us >= run->now_us, "time never goes back");
    run->now_us = now_us;
    if (now_us > LONGEST_US) {
        run_fail(run, now_us >= NEVER_US
                          ? "never ends: jobs are waiting, and nothing will wake them"
                          : "runs past the limit of 10 years of virtual time");
    } else if (event) {
        struct alarm *alarm = event->item;
        agenda_remove(&run->events, event);
        ring(run, alarm);
    } else {
        int64_t due_us = driver->arrivals.next_us;
        size_t row = driver->arrivals.next_row;
        arrivals_advance(&driver->arrivals);
        workers_take_job(&driver->workers, run, due_us, row);
    }
}

bool driver_step(struct driver *driver, int64_t now_us) {
    run_event(driver, first_event(driver), now_us);
    return !driver->run.failed;
}

HOT bool driver_run_alone(struct driver *driver, int64_t most_events) {
    for (; most_events > 0 && !driver->run.failed && !driver_finished(driver); most_events--) {
        const struct heap_entry *event = first_event(driver);
        run_event(driver, event, event ? event->key : driver->arrivals.next_us);
    }
    return !driver->run.failed;
}

bool driver_is_awaiting(const struct driver *driver) {
    return driver->run.attempts_awaited > 0;
}
