/* How long the whole line waits during a run of failures. After each pause one request probes.
 *
 * A hint is obeyed by all only as far as the run bears it out: 1 s, times 8 for each failure beyond
 * the requests that passed among them. A long one marks a window's end, and is obeyed as it is.
 * Otherwise the pause is the hint or 1.1 s, and grows with about a quarter of the run's length, up
 * to 9 s. That outranks a short hint, or the probes of many processes could keep a window full.
 *
 * A random addition of a few gaps between calls keeps processes apart. It, and all that a run
 * teaches, is scaled by caution:
 *
 *   caution = min(1, age / (3 x the SDK's own wait between attempts))
 *
 * The SDK waits for the hint, or else up to 8 s (taken as 9). While trouble is younger than a few
 * such waits, it is getting its calls through, and a client that did anything else could only be
 * later.
 *
 * A pause holds calls that might have passed. So the first second shrinks for a fast sender, and
 * for a service with credit (backlog.h). */
#ifndef STRATEGIES_PAUSE_H
#define STRATEGIES_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

/* No bucket stays shut for this long. */
#define WINDOW_S 15.0

enum trouble { REFUSAL, OVERLOAD, TIMEOUT, TROUBLE_COUNT };

/* Failures of one kind, with no success after them. */
struct failure_run {
    enum trouble trouble;
    bool is_on;
    bool was_probed;
    bool ends_in_retry;  /* the last to fail had failed before */
    int64_t first, last; /* numbers of requests */
    int64_t failures;
    int64_t beside; /* calls that wait out this pause beside the line */
    int64_t since_us;
    int64_t unexplained_us; /* from `since_us`, or the end of the last long hint */
    double age_s;           /* when it began, for how long such runs had kept the line waiting */
    double took_s;          /* for the last failure to come back */
    double length_s;        /* from `unexplained_us` */
    double said_s;          /* the last hint */
    double hint_s;          /* as far as it is believed */
    double unit_s;
    double standing; /* 1, or more for a service with credit */
};

/* Sets `unit_s`, `standing` and `hint_s`. */
void pause_weigh(struct failure_run *run, double hint_s, bool is_certain, double per_minute,
                 double credit_s);

/* From 0 to 1, which it does not reach before `least_s`. */
double pause_caution(const struct failure_run *run, double age_s, double least_s);

/* `spread_s` is about the random addition, and `chance` is in [0, 1). */
double pause_length_s(const struct failure_run *run, double spread_s, double chance);

#endif
