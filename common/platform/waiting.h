/* Sleeping until a descriptor is readable, a time has passed or the user interrupts. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
