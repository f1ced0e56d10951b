/* The real clocks. The provider and the strategies never include this. */
#pragma once

#include <stdint.h>

int64_t monotonic_now_us(void);
int64_t unix_now_us(void);

/* Wall time from a start, running `speed` times as fast. */
struct paced_clock {
    int64_t started_us; /* monotonic */
    int64_t epoch_unix_us;
    double speed;
};

struct paced_clock paced_clock_start(double speed);
int64_t paced_clock_now_us(const struct paced_clock *clock);

/* The monotonic instant at which the clock shows `time_us`. */
int64_t paced_clock_monotonic_us(const struct paced_clock *clock, int64_t time_us);
