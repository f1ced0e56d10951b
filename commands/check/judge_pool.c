/* How a program's own pool treats many jobs. */
#include "commands/check/check.h"

/* A request this soon after a hint may have set out before the hint arrived. */
#define IN_FLIGHT_US (500 * MILLISECOND_US)

/* A lull this long, with jobs still unsent, shows that the pool holds them back. */
#define LULL_US SECOND_US

/* With this many calls in single file, and no job among them, there is no pool to wait for. */
enum { MOST_OPENING_CALLS = 4 };

static bool has_marks(const struct probe *probe) {
    for (size_t i = 0; i < probe->observer.count; i++) {
        if (probe->observer.observations[i].job >= 0) {
            return true;
        }
    }
    return false;
}

/* As request `index` arrives, itself included. */
static size_t in_flight_at(const struct probe *probe, size_t index) {
    const struct observation *observations = probe->observer.observations;
    size_t in_flight = 1;
    for (size_t earlier = 0; earlier < index; earlier++) {
        in_flight += observations[earlier].ended_us > observations[index].time_us;
    }
    return in_flight;
}

static size_t peak_in_flight(const struct probe *probe) {
    size_t peak = 0;
    for (size_t i = 0; i < probe->observer.count; i++) {
        peak = larger(peak, in_flight_at(probe, i));
    }
    return peak;
}

/* A program that takes no jobs from us is judged on its own calls, if it makes enough. */
static bool brings_own_jobs(const struct probe *probe) {
    return probe->context->normal->count >= POOL_JOBS && !has_marks(probe);
}

static size_t jobs_seen_before(const struct probe *probe, int64_t time_us) {
    bool seen[POOL_JOBS + 1] = {0}; /* a program may count from 0 or from 1 */
    size_t count = 0;
    bool own_jobs = brings_own_jobs(probe);
    for (size_t i = 0; i < probe->observer.count; i++) {
        const struct observation *observation = &probe->observer.observations[i];
        if (own_jobs) {
            count += observation->time_us < time_us;
        } else if (observation->time_us < time_us && observation->job >= 0 &&
                   observation->job <= POOL_JOBS) {
            count += !seen[observation->job];
            seen[observation->job] = true;
        }
    }
    return count;
}

static bool shows_no_pool(const struct probe *probe, struct ruling *ruling) {
    bool none =
        brings_own_jobs(probe) ? peak_in_flight(probe) < 2 : jobs_seen_before(probe, NEVER_US) < 2;
    return none && conclude(ruling, VERDICT_SKIP,
                            "its first calls showed no pool: neither the jobs of RETRYLAB_CALLS, "
                            "nor %d of its own",
                            POOL_JOBS);
}

/* The first hint, and the first request that cannot have been in flight when it arrived. */
static const struct observation *first_after_hint(const struct probe *probe,
                                                  const struct observation **hint) {
    *hint = NULL;
    for (size_t i = 0; i < probe->observer.count; i++) {
        const struct observation *request = &probe->observer.observations[i];
        if (*hint && request->time_us >= (*hint)->time_us + IN_FLIGHT_US) {
            return request;
        }
        *hint = !*hint && request->hinted ? request : *hint;
    }
    return NULL;
}

bool has_shown_pool_pause(const struct probe *probe) {
    const struct observation *hint;
    return first_after_hint(probe, &hint);
}

void judge_pool_pause(const struct probe *probe, struct ruling *ruling) {
    const struct observation *hint;
    const struct observation *next = first_after_hint(probe, &hint);
    if (shows_no_pool(probe, ruling)) {
        return;
    }
    if (!next) {
        conclude(ruling, VERDICT_INCONCLUSIVE, "no request followed the hint");
    } else if (next->time_us < hint->time_us + hint->hint_us - HINT_GRACE_US) {
        conclude(ruling, VERDICT_WARN, "a request went out %.2f s into a pause of %.0f s",
                 seconds_of(next->time_us - hint->time_us), seconds_of(hint->hint_us));
    } else if (jobs_seen_before(probe, next->time_us) >=
               (brings_own_jobs(probe) ? probe->context->normal->count : POOL_JOBS)) {
        conclude(ruling, VERDICT_INCONCLUSIVE, "every job was sent before the pause could tell");
    } else {
        conclude(ruling, VERDICT_PASS, "held every job back for %.2f s",
                 seconds_of(next->time_us - hint->time_us));
    }
}

/* A lull after a call that opens the way, such as a plan or an embedding, says nothing of the pool.
 */
static bool held_jobs_back(const struct probe *probe) {
    const struct observation *observations = probe->observer.observations;
    for (size_t i = 1; i < probe->observer.count; i++) {
        if (observations[i].time_us - observations[i - 1].time_us >= LULL_US &&
            in_flight_at(probe, i) <= in_flight_at(probe, i - 1) &&
            (observations[i - 1].job >= 0 || in_flight_at(probe, i - 1) > 1)) {
            return true;
        }
    }
    return has_marks(probe) && jobs_seen_before(probe, NEVER_US) >= POOL_JOBS;
}

bool has_shown_concurrency(const struct probe *probe) {
    size_t peak = peak_in_flight(probe);
    return peak >= POOL_JOBS || held_jobs_back(probe) ||
           (peak == 1 && probe->observer.count > MOST_OPENING_CALLS && !has_marks(probe));
}

void judge_concurrency(const struct probe *probe, struct ruling *ruling) {
    size_t peak = peak_in_flight(probe);
    if (shows_no_pool(probe, ruling)) {
        return;
    }
    if (peak >= POOL_JOBS) {
        conclude(ruling, VERDICT_WARN, "sent %s %d jobs at once",
                 brings_own_jobs(probe) ? "at least" : "all", POOL_JOBS);
    } else if (held_jobs_back(probe)) {
        conclude(ruling, VERDICT_PASS, "held jobs back, with at most %zu in flight", peak);
    } else {
        conclude(ruling, VERDICT_INCONCLUSIVE, "sent only some of the %d jobs", POOL_JOBS);
    }
}

/* What wears out in a process that makes many calls. Some of them are refused, once each. */

enum {
    REFUSAL_STRIDE = 4, /* few enough that a breaker stays closed */
    MANY_REFUSALS = POOL_JOBS / REFUSAL_STRIDE,
    LEAKS_TO_BE_SURE = 4,
    RELEASES_TO_BE_SURE = 8,
};

/* A connection that has been idle this long was surely free to take. */
#define IDLE_US (200 * MILLISECOND_US)

/* A program with few calls, such as an agent, has each of them refused. */
bool is_spared_among_many(const struct probe *probe, uint64_t call) {
    const struct observer *seen = &probe->observer;
    size_t refusals = 0;
    for (size_t i = 0; i < seen->count; i++) {
        if (seen->observations[i].call == call) {
            return true;
        }
        refusals += seen->observations[i].cause != CAUSE_OK;
    }
    size_t number = seen->count - refusals;
    size_t usual = probe->context->normal->count;
    bool few = usual < MANY_REFUSALS && refusals < usual;
    bool follows_refusal = seen->count && seen->observations[seen->count - 1].cause != CAUSE_OK;
    return !few && (number % REFUSAL_STRIDE != 0 || follows_refusal);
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

void judge_every_call(const struct probe *probe, struct ruling *ruling) {
    struct retries retries = count_retries(&probe->observer);
    if (!has_retried_many(probe) && retries.sent_again < retries.refused &&
        is_still_waiting(probe, ruling)) {
        return;
    }
    if (retries.dropped && probe->program.exited) {
        conclude(ruling, VERDICT_WARN,
                 "of %zu calls that were refused once, it retried %zu; request %zu was the first "
                 "that it let go",
                 retries.refused, retries.sent_again,
                 (size_t)(retries.dropped - probe->observer.observations) + 1);
    } else if (retries.sent_again < 2) {
        conclude(ruling, VERDICT_SKIP, "it did not retry several calls that can be told apart");
    } else {
        conclude(ruling, VERDICT_PASS, "retried %zu calls in one process", retries.sent_again);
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

void judge_leak(const struct probe *probe, struct ruling *ruling) {
    struct connections connections = connections_so_far(probe);
    struct retries retries = count_retries(&probe->observer);
    bool stranded = probe->timed_out ? (retries.sent_again || probe->speed > 1) &&
                                           !count_connections(probe, probe->stopped_us).released
                                     : !connections.released && retries.dropped;
    if (connections.passed_over >= LEAKS_TO_BE_SURE && connections.released < RELEASES_TO_BE_SURE) {
        conclude(ruling, VERDICT_WARN,
                 "left %zu connections open after a refusal, and opened new ones",
                 connections.passed_over);
    } else if (stranded) {
        conclude(ruling, VERDICT_WARN,
                 "kept the connection of each of %zu refusals, and then sent no more, as when a "
                 "pool runs dry",
                 connections.refused);
    } else if (connections.released) {
        conclude(ruling, VERDICT_PASS, "closed or reused its connections after a refusal");
    } else if (!is_still_waiting(probe, ruling)) {
        conclude(ruling, VERDICT_SKIP, "it needed no connection after those that were refused");
    }
}
