/* A bound that was learned from failures, and that lifts once they stop. After t seconds,
 *
 *   bound = value x (1 + (t / calm)^4) + boost x (t / calm)^8
 *
 * so, as in CUBIC (RFC 9438), it stays near the last limit that was met and then takes off. The
 * boost lets a very low bound come back. The calm period is in proportion to the evidence. In
 * seconds,
 *
 *   calm = 11 x age^(1/2) x gap^(1/4) x caution^(3/2)
 *
 * `age` is how long failures have kept coming back, so a first run of them teaches nothing. `gap`
 * is the time between calls: each period ends in a failure, and a slow sender can afford fewer.
 * Caution is about 1 once the trouble is old, and less before (share.h). */
#pragma once

#include "common/units.h"

#include <math.h>

/* More wastes fewer calls, and is later to find room that has come free. */
#define CALM_SCALE 11.0
/* A longer gap is more likely a quiet spell than a limit. */
#define LONGEST_GAP_S 12.0

/* Start from `{0}`: no bound. */
struct ceiling {
    double value;
    double boost;
    double calm_s;
    int64_t since_us;
};

static inline int64_t us_of(double seconds) {
    return (int64_t)(1e6 * seconds);
}

static inline double gap_of(double calls_per_minute) {
    return 60 / fmax(60 / LONGEST_GAP_S, calls_per_minute);
}

static inline double calm_of(double age_s, double gap_s, double caution) {
    return CALM_SCALE * sqrt(age_s * caution * sqrt(gap_s)) * caution;
}

static inline double ceiling_at(const struct ceiling *ceiling, int64_t now_us) {
    if (ceiling->calm_s == 0) {
        return INFINITY;
    }
    double periods = seconds_of(larger(0, now_us - ceiling->since_us)) / ceiling->calm_s;
    double growth = periods * periods * periods * periods;
    return ceiling->value * (1 + growth) + ceiling->boost * growth * growth;
}

/* When a call that it holds back should ask again. */
static inline int64_t ceiling_next_look_us(const struct ceiling *ceiling, int64_t now_us) {
    return now_us + 10 * MILLISECOND_US + us_of(fmin(60, ceiling->calm_s) / 8);
}
