/* How a program's own pool treats many jobs. */
#include "commands/check/judges.h"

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
        size_t in_flight = in_flight_at(probe, i);
        peak = in_flight > peak ? in_flight : peak;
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

static bool shows_no_pool(const struct probe *probe, struct finding *finding) {
    bool none =
        brings_own_jobs(probe) ? peak_in_flight(probe) < 2 : jobs_seen_before(probe, NEVER_US) < 2;
    if (none) {
        conclude(
            finding, VERDICT_SKIP,
            "its first calls showed no pool: neither the jobs of RETRYLAB_CALLS, nor %d of its own",
            POOL_JOBS);
    }
    return none;
}

static const struct observation *find_hint(const struct probe *probe) {
    for (size_t i = 0; i < probe->observer.count; i++) {
        if (probe->observer.observations[i].hinted) {
            return &probe->observer.observations[i];
        }
    }
    return NULL;
}

/* The first request that cannot have been in flight when the hint arrived. */
static const struct observation *first_after(const struct probe *probe,
                                             const struct observation *hint) {
    for (size_t i = 0; hint && i < probe->observer.count; i++) {
        if (probe->observer.observations[i].time_us >= hint->time_us + IN_FLIGHT_US) {
            return &probe->observer.observations[i];
        }
    }
    return NULL;
}

bool has_shown_pool_pause(const struct probe *probe) {
    return first_after(probe, find_hint(probe));
}

void judge_pool_pause(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    const struct observation *hint = find_hint(probe);
    const struct observation *next = first_after(probe, hint);
    if (shows_no_pool(probe, finding)) {
        return;
    }
    if (!hint || !next) {
        conclude(finding, VERDICT_INCONCLUSIVE, "no request followed the hint");
    } else if (next->time_us < hint->time_us + hint->hint_us - HINT_GRACE_US) {
        conclude(finding, VERDICT_WARN, "a request went out %.2f s into a pause of %.0f s",
                 seconds_of(next->time_us - hint->time_us), seconds_of(hint->hint_us));
    } else if (jobs_seen_before(probe, next->time_us) >=
               (brings_own_jobs(probe) ? probe->context->normal->count : POOL_JOBS)) {
        conclude(finding, VERDICT_INCONCLUSIVE, "every job was sent before the pause could tell");
    } else {
        conclude(finding, VERDICT_PASS, "held every job back for %.2f s",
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

void judge_concurrency(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    size_t peak = peak_in_flight(probe);
    if (shows_no_pool(probe, finding)) {
        return;
    }
    if (peak >= POOL_JOBS) {
        conclude(finding, VERDICT_WARN, "sent %s %d jobs at once",
                 brings_own_jobs(probe) ? "at least" : "all", POOL_JOBS);
    } else if (held_jobs_back(probe)) {
        conclude(finding, VERDICT_PASS, "held jobs back, with at most %zu in flight", peak);
    } else {
        conclude(finding, VERDICT_INCONCLUSIVE, "sent only some of the %d jobs", POOL_JOBS);
    }
}
