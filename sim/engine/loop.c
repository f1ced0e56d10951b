#include "sim/engine/loop.h"

#include "common/memory.h"
#include "common/platform/waiting.h"
#include "mockserver/model/service.h"
#include "sim/engine/in_flight.h"

#include <stdlib.h>

/* Between so many events the wall clock is read again and the sockets are served. */
enum { EVENTS_A_TURN = 16 };

/* Under virtual time: often enough that Ctrl-C feels immediate. */
enum { EVENTS_BETWEEN_INTERRUPTS = 4096 };

struct drivers {
    struct driver **items;
    size_t count;
};

/* The unfinished driver whose event comes first, or NULL. */
static struct driver *soonest(const struct drivers *drivers, int64_t *time_us) {
    struct driver *first = NULL;
    for (size_t i = 0; i < drivers->count; i++) {
        if (!driver_finished(drivers->items[i])) {
            int64_t next_us = driver_next_us(drivers->items[i]);
            if (!first || next_us < *time_us) {
                first = drivers->items[i];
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

static bool run_in_virtual_time(const struct drivers *drivers, struct transport *transport,
                                struct error *error) {
    struct service *queues[MOST_ENDPOINTS];
    size_t queue_count = 0;
    for (size_t i = 0; i < MOST_ENDPOINTS; i++) {
        if (transport->queues[i]) {
            transport->queues[i]->on_start = in_flight_start;
            queues[queue_count++] = transport->queues[i];
        }
    }
    bool is_alone = drivers->count == 1 && !queue_count;
    int64_t time_us = 0;
    for (struct driver *driver; (driver = soonest(drivers, &time_us));) {
        if (move_a_queue(queues, queue_count, time_us)) {
            continue;
        }
        if (!(is_alone ? driver_run_alone(driver, EVENTS_BETWEEN_INTERRUPTS)
                       : driver_step(driver, time_us))) {
            return false;
        }
        if (interrupted()) {
            return fail(error, "interrupted");
        }
    }
    for (size_t i = 0; i < queue_count; i++) { /* for the waits of those whose clients left */
        service_advance(queues[i], NEVER_US);
    }
    return true;
}

static void report_progress(const struct traffic *traffics, size_t count, struct live_watch *watch,
                            int64_t *reported) {
    int64_t ended = 0;
    for (size_t i = 0; i < count; i++) {
        ended += traffics[i].tally->jobs;
    }
    if (ended > *reported) {
        watch->on_jobs_ended(watch->context, ended - *reported);
    }
    *reported = ended;
}

static bool any_awaits_reply(const struct drivers *drivers) {
    for (size_t i = 0; i < drivers->count; i++) {
        if (driver_is_awaiting(drivers->items[i])) {
            return true;
        }
    }
    return false;
}

static bool run_on_wall_clock(const struct drivers *drivers, const struct traffic *traffics,
                              struct transport *transport, struct live_watch *watch,
                              struct error *error) {
    int64_t next_us = 0;
    int64_t reported = 0;
    for (struct driver *driver; !interrupted() && (driver = soonest(drivers, &next_us));) {
        int64_t now_us = transport->now_us(transport);
        if (next_us >= NEVER_US && !any_awaits_reply(drivers)) {
            return driver_step(driver, next_us); /* which says what is wrong */
        }
        for (int turn = 0; driver && next_us <= now_us && turn < EVENTS_A_TURN; turn++) {
            if (!driver_next_only_queues(driver)) {
                histogram_add(&watch->lateness, now_us - next_us);
            }
            if (!driver_step(driver, now_us)) {
                return false;
            }
            driver = soonest(drivers, &next_us);
        }
        if (driver && !transport->exchange(transport, next_us, in_flight_deliver, error)) {
            return false;
        }
        report_progress(traffics, drivers->count, watch, &reported);
    }
    return true;
}

bool loop_run(const struct traffic *traffics, size_t count, struct transport *transport,
              struct live_watch *watch, struct error *error) {
    struct drivers drivers = {allocate(count, sizeof(struct driver *)), count};
    for (size_t i = 0; i < count; i++) {
        drivers.items[i] = driver_open(&traffics[i], transport, error);
    }
    bool fine = transport->exchange ? run_on_wall_clock(&drivers, traffics, transport, watch, error)
                                    : run_in_virtual_time(&drivers, transport, error);
    for (size_t i = 0; i < count; i++) {
        driver_close(drivers.items[i]);
    }
    free((void *)drivers.items);
    return fine;
}
