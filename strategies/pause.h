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

#include "common/units.h"

#include <math.h>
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

/* A sender of more calls a minute than this has a unit of under a second. */
#define CALLS_A_UNIT 170.0
#define STANDING_A_SECOND 0.8
#define HINT_GROWTH 7.0

#define FIRST_PAUSE_UNITS 1.1
#define SHARE_OF_RUN 0.3
#define LONGEST_PAUSE_S 7.0
/* A sliding window frees the end of the last burst a little after its start. */
#define EDGE_S 2.0
/* From this age, up to 1 s more keeps one process from coming first in every window. */
#define AGE_FOR_TURNS_S 240.0

#define SDK_WAITS 10.0
#define WAIT_WITHOUT_HINT_S 4.5
#define SPREAD_AN_AGE 0.2
#define SPREAD_A_LATE_SECOND 3.0

/* Sets `unit_s`, `standing` and `hint_s`. */
static inline void pause_weigh(struct failure_run *run, bool is_certain, double per_minute,
                               double credit_s) {
    /* A limit lets some calls through. An outage that fails a probe may let none, and a line whose
     * calls all hang is empty too. */
    bool has_credit = run->trouble == REFUSAL || (run->trouble == OVERLOAD && !run->was_probed);
    run->standing = has_credit ? 1 + STANDING_A_SECOND * fmax(0, credit_s) : 1;
    double unit_s = fmin(1, CALLS_A_UNIT / fmax(1, per_minute));
    run->unit_s = unit_s / run->standing;
    double believed_s = is_certain ? run->said_s : run->unit_s;
    int64_t passed = run->last - run->first + 1 - run->failures;
    for (int64_t left = larger(1, run->failures - passed); left > 0 && believed_s < run->said_s;
         left--) {
        believed_s *= 1 + HINT_GROWTH / run->standing;
    }
    /* Whole seconds can name no shorter wait than 1, which on average is twice too long. */
    bool is_rounded_up = run->said_s == 1 && !is_certain;
    /* A server that fails cannot know for how long, and a service's new calls would try it. */
    believed_s = run->has_arrivals && run->trouble != REFUSAL ? unit_s : believed_s;
    run->hint_s = fmin(is_rounded_up ? (1 + unit_s) / 2 : run->said_s, believed_s);
}

/* `spread_s` is about the random addition, and `chance` is in [0, 1). */
static inline double pause_length_s(const struct failure_run *run, double spread_s, double chance) {
    if (run->hint_s >= WINDOW_S) {
        return fmax(run->hint_s, fmin(60, run->hint_s + EDGE_S)) +
               (run->age_s > AGE_FOR_TURNS_S ? chance : 0);
    }
    bool is_silent = run->said_s == 0;
    double first_s = is_silent ? FIRST_PAUSE_UNITS * run->unit_s : 0;
    double own_s = fmin(LONGEST_PAUSE_S, first_s + SHARE_OF_RUN * (run->length_s / run->standing));
    double age_s = run->age_s + run->length_s;
    double least_wait_s = is_silent || run->has_arrivals ? WAIT_WITHOUT_HINT_S : 0;
    double late_s = age_s - SDK_WAITS * fmax(least_wait_s, run->said_s);
    if (run->has_arrivals && late_s < 0) {
        return fmax(run->hint_s, (0.5 + chance) * fmin(own_s, FIRST_PAUSE_UNITS));
    }
    double most_s = 1 + SPREAD_AN_AGE * age_s + SPREAD_A_LATE_SECOND * fmax(0, late_s);
    return fmax(run->hint_s, (0.5 + chance) * own_s) +
           (0.25 + chance) * fmin(most_s, spread_s / run->standing);
}
