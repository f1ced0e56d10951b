/* Waits that double. With n = 0 for the first retry and v = min(cap, base x 2^n):
 *
 *   none        v             equal    U(v/2, v)        double        U(v, 2v)
 *   full        U(0, v)       quarter  U(0.75v, v)      decorrelated  min(cap, U(base, 3 x last))
 *   above-base  U(base, v)    fifth    U(0.8v, 1.2v)
 *
 * Doubling thins retries out; jitter keeps clients that failed together from returning together.
 * full, equal and decorrelated are from Marc Brooker, "Exponential Backoff And Jitter" (AWS, 2015).
 * The others are those of particular libraries. */
#pragma once

#include "include/retrylab.h"

/* By enum retrylab_jitter; ends in NULL. */
extern const char *const jitter_names[];

/* v, the wait before jitter. */
int64_t backoff_ceiling_us(const struct retrylab_settings *settings, int64_t retry_number);

/* `last_us` is the call's previous wait, 0 at first. */
int64_t backoff_us(const struct retrylab_call *call, int64_t last_us);

/* U(least, most) */
int64_t uniform_us(const struct retrylab_call *call, int64_t least_us, int64_t most_us);
