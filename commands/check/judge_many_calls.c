/* What wears out in a process that makes many calls. Some of them are refused, once each. */
#include "commands/check/judges.h"

enum {
    REFUSAL_STRIDE = 4, /* few enough that a breaker stays closed */
    MANY_REFUSALS = POOL_JOBS / REFUSAL_STRIDE,
    LEAKS_TO_BE_SURE = 4,
    RELEASES_TO_BE_SURE = 8,
};

/* A connection that has been idle this long was surely free to take. */
#define IDLE_US (200 * MILLISECOND_US)

static bool is_new_call(const struct observation *requests, size_t index, uint64_t call) {
    while (index-- > 0) {
        if (requests[index].call == call) {
            return false;
        }
    }
    return true;
}

/* A program with few calls, such as an agent, has each of them refused. */
bool is_spared_among_many(const struct probe *probe, uint64_t call) {
    const struct observer *seen = &probe->observer;
    size_t refusals = 0;
    for (size_t i = 0; i < seen->count; i++) {
        refusals += seen->observations[i].cause != CAUSE_OK;
    }
    size_t number = seen->count - refusals;
    size_t usual = probe->context->normal->count;
    bool few = usual < MANY_REFUSALS && refusals < usual;
    bool follows_refusal = seen->count && seen->observations[seen->count - 1].cause != CAUSE_OK;
    return !is_new_call(seen->observations, seen->count, call) ||
           !(few || (number % REFUSAL_STRIDE == 0 && !follows_refusal));
}

/* By its prompt, so that a fallback counts. */
static bool was_sent_again(const struct observer *seen, const struct observation *refused) {
    for (const struct observation *later = refused + 1; later < seen->observations + seen->count;
         later++) {
        if (later->prompt == refused->prompt) {
            return true;
        }
    }
    return false;
}

struct retries {
    size_t refused;
    size_t sent_again;
    const struct observation *dropped; /* the first, of a kind of call that is retried elsewhere */
};

static struct retries count_retries(const struct observer *seen) {
    struct retries retries = {0};
    const struct observation *end = seen->observations + seen->count;
    for (const struct observation *refused = seen->observations; refused < end; refused++) {
        if (refused->cause == CAUSE_OK) {
            continue;
        }
        bool again = was_sent_again(seen, refused);
        retries.refused++;
        retries.sent_again += again;
        for (const struct observation *other = seen->observations;
             !again && !retries.dropped && other < end; other++) {
            if (other->kind == refused->kind && other->cause != CAUSE_OK &&
                was_sent_again(seen, other)) {
                retries.dropped = refused;
            }
        }
    }
    return retries;
}

bool has_retried_many(const struct probe *probe) {
    return count_retries(&probe->observer).sent_again >= 2 * (size_t)MANY_REFUSALS;
}

void judge_every_call(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    struct retries retries = count_retries(&probe->observer);
    if (!has_retried_many(probe) && retries.sent_again < retries.refused &&
        is_still_waiting(probe, finding)) {
        return;
    }
    if (retries.dropped && probe->program.exited) {
        conclude(finding, VERDICT_WARN,
                 "of %zu calls that were refused once, it retried %zu; request %zu was the first "
                 "that it let go",
                 retries.refused, retries.sent_again,
                 (size_t)(retries.dropped - probe->observer.observations) + 1);
    } else if (retries.sent_again < 2) {
        conclude(finding, VERDICT_SKIP, "it did not retry several calls that can be told apart");
    } else {
        conclude(finding, VERDICT_PASS, "retried %zu calls in one process", retries.sent_again);
    }
}

/* When the connection of request `index` was next used, or closed. */
static int64_t released_us(const struct observer *seen, size_t index) {
    const struct observation *request = &seen->observations[index];
    for (const struct observation *later = request + 1; later < seen->observations + seen->count;
         later++) {
        if (later->port == request->port) {
            return smaller(request->closed_us, later->time_us);
        }
    }
    return request->closed_us;
}

struct connections {
    size_t refused;
    size_t released;
    size_t passed_over; /* open and idle after a refusal, when the program last opened another */
};

static struct connections count_connections(const struct probe *probe, int64_t until_us) {
    const struct observer *seen = &probe->observer;
    int64_t opened_us = 0;
    for (size_t i = 0; i < seen->count; i++) {
        size_t first = 0;
        while (seen->observations[first].port != seen->observations[i].port) {
            first++;
        }
        opened_us = first == i ? seen->observations[i].time_us : opened_us;
    }
    struct connections connections = {0};
    for (size_t i = 0; i < seen->count; i++) {
        if (seen->observations[i].cause != CAUSE_OK) {
            bool released = released_us(seen, i) < until_us;
            connections.refused++;
            connections.released += released;
            connections.passed_over +=
                !released &&
                seen->observations[i].time_us + (int64_t)(IDLE_US * probe->speed) < opened_us;
        }
    }
    return connections;
}

/* A process that exits closes everything, so only what it did by its last request counts. */
static struct connections connections_so_far(const struct probe *probe) {
    return count_connections(probe,
                             probe->observer.observations[probe->observer.count - 1].time_us + 1);
}

bool has_shown_connections(const struct probe *probe) {
    struct connections connections = connections_so_far(probe);
    return connections.released >= RELEASES_TO_BE_SURE ||
           connections.passed_over >= RELEASES_TO_BE_SURE;
}

void judge_leak(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    struct connections connections = connections_so_far(probe);
    struct retries retries = count_retries(&probe->observer);
    bool stranded = probe->timed_out ? (retries.sent_again || probe->speed > 1) &&
                                           !count_connections(probe, probe->stopped_us).released
                                     : !connections.released && retries.dropped;
    if (connections.passed_over >= LEAKS_TO_BE_SURE && connections.released < RELEASES_TO_BE_SURE) {
        conclude(finding, VERDICT_WARN,
                 "left %zu connections open after a refusal, and opened new ones",
                 connections.passed_over);
    } else if (stranded) {
        conclude(finding, VERDICT_WARN,
                 "kept the connection of each of %zu refusals, and then sent no more, as when a "
                 "pool runs dry",
                 connections.refused);
    } else if (connections.released) {
        conclude(finding, VERDICT_PASS, "closed or reused its connections after a refusal");
    } else if (!is_still_waiting(probe, finding)) {
        conclude(finding, VERDICT_SKIP, "it needed no connection after those that were refused");
    }
}
