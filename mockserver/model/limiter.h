/* One limit, "so much in each period", under one of the three windows. All arithmetic is exact.
 *
 * bucket:  a token bucket: level = min(burst, level + size x elapsed / period). It starts full and
 *          goes below empty only by limiter_adjust.
 * sliding: admits while the last period holds room; what is exactly one period old has left.
 *          If estimated, as by HAProxy and many gateways, the count is that of the current fixed
 *          period, plus that of the one before times the share of this one that is left.
 * fixed:   the count clears at each whole period from time 0, less the phase.
 */
#pragma once

#include "common/history.h"
#include "mockserver/model/config.h"

struct limiter {
    enum window window;
    int64_t size;
    int64_t period_us;
    int64_t now_us;
    int64_t tick_us; /* bucket: 1 for a minute, more for a day, so that levels fit 64 bits */
    int64_t full;    /* bucket: in parts, of which `size` arrive each tick */
    int64_t level;
    int64_t phase_us; /* fixed: how far into a period time 0 is */
    int64_t used;     /* fixed */
    bool is_estimated;
    int64_t used_before;
    struct history history; /* sliding */
    int64_t held;           /* sliding: what is to be given back, and so is not in the history */
};

/* A bucket's period is a whole number of minutes. */
void limiter_init(struct limiter *limiter, enum window window, int64_t size, int64_t period_us,
                  int64_t burst);
void limiter_free(struct limiter *limiter);

/* The other calls speak of the last time given here. */
void limiter_advance(struct limiter *limiter, int64_t now_us);

int64_t limiter_burst(const struct limiter *limiter);
int64_t limiter_remaining(const struct limiter *limiter);

/* Takes `amount`, or what is left. */
void limiter_take(struct limiter *limiter, int64_t amount);

/* Takes all of `amount` at `now_us`, even into debt. One below 0 gives back what was held at
 * `taken_us`, if that still counts. What has left a sliding window waits for limiter_advance. */
void limiter_adjust(struct limiter *limiter, int64_t amount, int64_t taken_us, int64_t now_us);

/* Whether a refund of what was taken then goes where one of what is taken now would. */
bool limiter_is_current(const struct limiter *limiter, int64_t taken_us);

/* Takes all of `amount`, of which `refund` is to come back at `due_us`. Returns when limiter_adjust
 * must give it back, which is sooner if it would have left a sliding window by then. */
int64_t limiter_hold(struct limiter *limiter, int64_t amount, int64_t refund, int64_t due_us);

/* The first instant at which `amount` fits, with no other traffic and no early refund. It must be
 * able to. */
int64_t limiter_fits_at_us(const struct limiter *limiter, int64_t amount);
int64_t limiter_fits_from_us(const struct limiter *limiter, int64_t amount, int64_t from_us);
int64_t limiter_full_at_us(const struct limiter *limiter);
