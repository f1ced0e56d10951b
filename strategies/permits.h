/* How many calls a process may have in flight, once a server has shown that too many hurt.
 *
 * A server that refuses what it has no slot for shows its capacity: the calls that it held when it
 * refused one. That is a ceiling (ceiling.h). In a full outage it holds none, and none is set.
 *
 * A server that queues refuses nothing, and does harm when a wait outlasts the timeout. By Little's
 * law a wait is in proportion to the calls in flight, so after a run of timeouts each answer says
 * how many would wait half of what the timeout leaves. That holds for any number of processes. */
#pragma once

#include "strategies/ceiling.h"
#include "strategies/pause.h"

/* Start from `{0}`: any number. */
struct permits {
    struct ceiling most;
    double timeout_s; /* 0 unless timeouts set it */
};

/* Leaves the rest for a server that slows down. */
#define SHARE_OF_TIMEOUT 0.5
/* With more processes than slots, those without one must ask seldom. */
#define SPREAD_GAPS 2.6
#define FULL_CAUTION_S 40.0

/* `ahead` calls were in flight when the one that failed, or was answered, was sent. An
 * overload gives the spread to add to the pause. */
static inline double permits_note_overload(struct permits *permits, const struct failure_run *run,
                                           int64_t ahead, double per_minute) {
    double gap_s = gap_of(per_minute);
    double calm_s = calm_of(run->age_s, gap_s, fmin(1, run->age_s / FULL_CAUTION_S));
    *permits = (struct permits){{(double)ahead, 0, ahead ? calm_s : 0}};
    /* A service's new calls would wait out the spread after an outage has ended. */
    bool is_outage_of_service = run->has_arrivals && run->length_s > FULL_CAUTION_S;
    return is_outage_of_service
               ? 0
               : SPREAD_GAPS * gap_s * fmin(1, (run->age_s + run->length_s) / FULL_CAUTION_S);
}

static inline void permits_note_timeout(struct permits *permits, const struct failure_run *run,
                                        int64_t ahead) {
    double most = run->was_probed ? 1 : (double)ahead * SHARE_OF_TIMEOUT;
    most = permits->timeout_s > 0 ? fmin(permits->most.value, most) : most;
    *permits = (struct permits){{fmax(1, most), 0, INFINITY}, run->took_s};
}

static inline void permits_note_answer(struct permits *permits, int64_t ahead, double took_s,
                                       double quickest_s) {
    if (permits->timeout_s > 0) {
        double aim_s = quickest_s + SHARE_OF_TIMEOUT * fmax(0, permits->timeout_s - quickest_s);
        double fits = (double)(ahead + 1) * aim_s / took_s;
        /* A mean over one round of calls. */
        permits->most.value += (fits - permits->most.value) / fmax(1, permits->most.value);
    }
}
