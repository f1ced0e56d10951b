/* How long the whole line waits during a run of failures. After each pause one request probes.
 *
 * A hint is obeyed by all only as far as the run bears it out: 1 s, times 6 for each failure beyond
 * the requests that passed among them. Without one, the pause is 1.1 s plus a fifth of the run's
 * length, up to 10 s, and jittered. So the end of a run is noticed about as soon as the SDK's own
 * backoff would notice it. That fifth also outranks a short hint, or the probes of many processes
 * could keep a window full. A random addition of about a gap between calls keeps them apart.
 *
 * A pause holds calls that might have passed. So the first second shrinks for a fast sender, and
 * for a service that has long run freely. */
#ifndef STRATEGIES_PAUSE_H
#define STRATEGIES_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

enum trouble { REFUSAL, OVERLOAD, TIMEOUT, TROUBLE_COUNT };

/* Failures of one kind, with no success after them. */
struct failure_run {
    enum trouble trouble;
    bool is_on;
    bool was_probed;
    int64_t first, last; /* numbers of requests */
    int64_t failures;
    int64_t since_us;
    double age_s;  /* when it began, for how long such runs had kept the line waiting */
    double took_s; /* for the last failure to come back */
    double length_s;
    double hint_s; /* as far as it is believed */
    double unit_s;
    double standing; /* 1, or more for a service that has long run freely */
};

/* Sets `unit_s`, `standing` and `hint_s`. `free_s` is how long the line has lately been empty, and
 * `proven_s` a hint that earlier runs bear out. */
void pause_weigh(struct failure_run *run, double hint_s, double proven_s, double per_minute,
                 double free_s);

/* `chance` is in [0, 1). */
double pause_length_s(const struct failure_run *run, double gap_s, double chance);

#endif
