/* The real clocks, and sleeping until a descriptor is readable, a time has passed or the user
 * interrupts. The provider and the strategies never include this. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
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

/* From now on SIGINT, SIGTERM and SIGHUP only end a wait and make `interrupted` true. */
void interrupts_catch(void);
bool interrupted(void);

/* After interrupts_catch: the end of standard input counts as one. */
void interrupt_at_end_of_input(void);

void wait_readable(int descriptor, int64_t timeout_us);

enum { MOST_AWAITED = 16 };
void wait_any_readable(const int *descriptors, size_t count, int64_t timeout_us);

/* As poll, with a timeout that Linux keeps to the microsecond and others round up. */
int poll_us(struct pollfd *watched, size_t count, int64_t timeout_us);
