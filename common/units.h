/* Time is whole microseconds everywhere. */
#pragma once

#include <stdint.h>

#define MILLISECOND_US INT64_C(1000)
#define SECOND_US INT64_C(1000000)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)

/* The longest duration that input can name, and the longest that a run can last. */
#define LONGEST_US (3650 * DAY_US)

/* Later than any run, yet safe to add to. */
#define NEVER_US (INT64_MAX / 4)

/* A whole-number setting that is off or unlimited. */
#define UNSET INT64_C(-1)

/* Virtual time 0 is 2030-01-01 00:00:00 UTC. */
#define VIRTUAL_EPOCH_UNIX_US (INT64_C(1893456000) * SECOND_US)

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t within(int64_t value, int64_t least, int64_t most) {
    return larger(least, smaller(value, most));
}

/* For `value` >= 0. */
static inline int64_t divide_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit;
}

static inline int64_t round_up(int64_t value, int64_t unit) {
    return divide_up(value, unit) * unit;
}

static inline int64_t round_down(int64_t value, int64_t unit) {
    return value - value % unit;
}

static inline double seconds_of(int64_t time_us) {
    return (double)time_us / 1e6;
}
