#include "strategies/pause.h"

#include "strategies/ceiling.h"

/* A sender of more calls a minute than this has a unit of under a second. */
#define CALLS_A_UNIT 215.0
/* Any line is empty while its first calls are answered, so that much shows nothing. */
#define FREE_AT_START_S 5.0
#define STANDING_A_SECOND 0.3
#define HINT_GROWTH 6.0

#define FIRST_PAUSE_UNITS 1.1
#define SHARE_OF_RUN 0.2
#define LONGEST_PAUSE_S 10.0
#define SPREAD_GAPS 1.7
/* The addition grows with the trouble's age, so that a blip gets little of it. */
#define SPREAD_A_SECOND 3.0

void pause_weigh(struct failure_run *run, double hint_s, double proven_s, double per_minute,
                 double free_s) {
    /* A line whose calls all hang is empty too. */
    run->standing =
        run->trouble == TIMEOUT ? 1 : 1 + STANDING_A_SECOND * fmax(0, free_s - FREE_AT_START_S);
    run->unit_s = fmin(1, CALLS_A_UNIT / fmax(1, per_minute)) / run->standing;
    double believed_s = run->unit_s + proven_s;
    int64_t passed = run->last - run->first + 1 - run->failures;
    for (int64_t left = larger(1, run->failures - passed); left && believed_s < hint_s; left--) {
        believed_s *= HINT_GROWTH;
    }
    run->hint_s = fmin(hint_s, believed_s);
}

double pause_length_s(const struct failure_run *run, double gap_s, double chance) {
    double first_s = run->hint_s > 0 ? 0 : FIRST_PAUSE_UNITS * run->unit_s;
    double own_s = fmin(LONGEST_PAUSE_S, first_s + SHARE_OF_RUN * run->length_s);
    double spread_s = fmin(SPREAD_GAPS * fmin(LONGEST_GAP_S, gap_s),
                           SPREAD_A_SECOND * (run->length_s + run->age_s));
    return fmax(run->hint_s, (0.5 + chance) * own_s) + (0.25 + chance) * spread_s / run->standing;
}
