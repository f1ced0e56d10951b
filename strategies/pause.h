/* How long the whole line waits during a run of failures. After each pause one request probes.
 *
 * A hint is obeyed by all only as far as the run bears it out: 8 s, times 8 for each further
 * failure beyond the requests that passed among them. A long one marks a window's end, and is
 * obeyed as it is. Otherwise the pause is the hint or 1.1 s, and grows with the run's length, up to
 * 7 s. That outranks a short hint, or the probes of many processes could keep a window full.
 *
 * The SDK gives a call ten waits: ten hints, or about 45 s. Trouble that is younger than that costs
 * the SDK no call, so a client that did much else could only be later. Until then:
 *
 * - The random spread that keeps processes apart is at most 1 s and a fifth of the trouble's age.
 * - A service probes every second or so for 45 s at least, as the SDK sends each new call at once.
 *
 * A pause holds calls that might have passed. So the first second shrinks for a fast sender, and
 * for a service with credit (backlog.h). */
#pragma once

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
    bool has_arrivals;   /* calls come by themselves, as in a service */
    int64_t excused;     /* new calls that may yet fail before its pauses hold them */
    int64_t room;        /* tokens that the last refusal said were left, too few for its call */
    int64_t first, last; /* numbers of requests */
    int64_t failures;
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
void pause_weigh(struct failure_run *run, bool is_certain, double per_minute, double credit_s);

/* `spread_s` is about the random addition, and `chance` is in [0, 1). */
double pause_length_s(const struct failure_run *run, double spread_s, double chance);
