#include "strategies/pause.h"

#include <math.h>

/* A sender of more calls a minute than this has a unit of under a second. */
#define CALLS_A_UNIT 170.0
#define STANDING_A_SECOND 0.8
#define HINT_GROWTH 7.0

#define WAITS_FOR_CAUTION 3.0
#define WAIT_WITHOUT_HINT_S 9.0

#define FIRST_PAUSE_UNITS 1.1
#define SHARE_OF_RUN 0.23
#define LONGEST_PAUSE_S 9.0
/* A sliding window frees the end of the last burst a little after its start. */
#define EDGE_S 2.0

void pause_weigh(struct failure_run *run, double hint_s, bool is_certain, double per_minute,
                 double credit_s) {
    /* A line whose calls all hang is empty too. */
    run->standing = run->trouble == TIMEOUT ? 1 : 1 + STANDING_A_SECOND * fmax(0, credit_s);
    run->unit_s = fmin(1, CALLS_A_UNIT / fmax(1, per_minute)) / run->standing;
    double believed_s = is_certain ? hint_s : run->unit_s;
    int64_t passed = run->last - run->first + 1 - run->failures;
    int64_t left = run->failures - passed;
    do {
        believed_s *= 1 + HINT_GROWTH / run->standing;
    } while (--left > 0 && believed_s < hint_s);
    run->hint_s = fmin(hint_s, believed_s);
}

double pause_caution(const struct failure_run *run, double age_s, double least_s) {
    double wait_s = run->said_s > 0 ? run->said_s : WAIT_WITHOUT_HINT_S;
    return fmin(1, age_s / fmax(least_s, WAITS_FOR_CAUTION * wait_s));
}

double pause_length_s(const struct failure_run *run, double spread_s, double chance) {
    if (run->hint_s >= WINDOW_S) {
        return fmax(run->hint_s, fmin(60, run->hint_s + EDGE_S));
    }
    double first_s = run->hint_s > 0 ? 0 : FIRST_PAUSE_UNITS * run->unit_s;
    /* A limit lets some calls through, and an outage none, so credit is no reason to go on. */
    double length_s = run->trouble == REFUSAL ? run->length_s / run->standing : run->length_s;
    double own_s = fmin(LONGEST_PAUSE_S, first_s + SHARE_OF_RUN * length_s);
    return fmax(run->hint_s, (0.5 + chance) * own_s) + (0.25 + chance) * spread_s / run->standing;
}
