#include "common/platform/clock.h"

#include "common/units.h"

#include <math.h>
#include <time.h>

static int64_t read_us(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t monotonic_now_us(void) {
    return read_us(CLOCK_MONOTONIC);
}

int64_t unix_now_us(void) {
    return read_us(CLOCK_REALTIME);
}

struct paced_clock paced_clock_start(double speed) {
    return (struct paced_clock){monotonic_now_us(), unix_now_us(), speed};
}

int64_t paced_clock_now_us(const struct paced_clock *clock) {
    return (int64_t)((double)(monotonic_now_us() - clock->started_us) * clock->speed);
}

int64_t paced_clock_monotonic_us(const struct paced_clock *clock, int64_t time_us) {
    return clock->started_us +
           (int64_t)fmin(ceil((double)time_us / clock->speed), (double)NEVER_US);
}
