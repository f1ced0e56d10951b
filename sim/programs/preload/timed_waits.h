/* What retrylab shares with the library that it loads into a program. The build embeds that. */
#pragma once

#include <stddef.h>

#define SPEED_VARIABLE "RETRYLAB_CLOCK_SPEED"
#define PORTS_VARIABLE "RETRYLAB_CLOCK_PORTS" /* a file that gets a uint16_t for each socket */

extern const unsigned char timed_waits_library[];
extern const size_t timed_waits_bytes;
