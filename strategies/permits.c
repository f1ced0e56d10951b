#include "strategies/permits.h"

/* Leaves the rest for a server that slows down. */
#define SHARE_OF_TIMEOUT 0.5

void permits_note_overload(struct permits *permits, const struct failure_run *run, int64_t ahead,
                           double per_minute) {
    double calm_s = ahead ? calm_of(run->age_s, 60 / fmax(1, per_minute)) : 0;
    *permits = (struct permits){{(double)ahead, calm_s}};
}

void permits_note_timeout(struct permits *permits, const struct failure_run *run, int64_t ahead) {
    double most = run->was_probed ? 1 : (double)ahead * SHARE_OF_TIMEOUT;
    most = permits->timeout_s > 0 ? fmin(permits->most.value, most) : most;
    *permits = (struct permits){{fmax(1, most), INFINITY}, run->took_s};
}

void permits_note_answer(struct permits *permits, int64_t ahead, double took_s, double quickest_s) {
    if (permits->timeout_s > 0) {
        double aim_s = quickest_s + SHARE_OF_TIMEOUT * fmax(0, permits->timeout_s - quickest_s);
        double fits = (double)(ahead + 1) * aim_s / took_s;
        /* A mean over one round of calls. */
        permits->most.value += (fits - permits->most.value) / fmax(1, permits->most.value);
    }
}
