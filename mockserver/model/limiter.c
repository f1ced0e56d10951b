#include "mockserver/model/limiter.h"

/* A bucket counts in whole numbers. A period is cut into PARTS ticks and a request or token into
 * PARTS parts, so that each tick adds exactly `size` parts. */
#define PARTS MINUTE_US

void limiter_init(struct limiter *limiter, enum window window, int64_t size, int64_t period_us,
                  int64_t burst) {
    *limiter = (struct limiter){.window = window,
                                .size = size,
                                .period_us = period_us,
                                .tick_us = period_us / PARTS,
                                .full = burst * PARTS,
                                .level = burst * PARTS};
}

void limiter_free(struct limiter *limiter) {
    history_free(&limiter->history);
}

/* Given `== 1`, gcc drops the test and always divides. */
static int64_t tick_of(const struct limiter *limiter, int64_t time_us) {
    return limiter->tick_us > 1 ? time_us / limiter->tick_us : time_us;
}

static int64_t period_start_us(const struct limiter *limiter, int64_t time_us) {
    return round_down(time_us + limiter->phase_us, limiter->period_us) - limiter->phase_us;
}

static int64_t level_at(const struct limiter *limiter, int64_t time_us) {
    int64_t ticks = tick_of(limiter, time_us) - tick_of(limiter, limiter->now_us);
    int64_t parts;
    bool overflows = __builtin_mul_overflow(ticks, limiter->size, &parts);
    int64_t room = limiter->full - limiter->level;
    return limiter->level + (overflows ? room : smaller(parts, room));
}

static bool counts_by_period(const struct limiter *limiter) {
    return limiter->window == WINDOW_FIXED || limiter->is_estimated;
}

static bool keeps_history(const struct limiter *limiter) {
    return limiter->window == WINDOW_SLIDING && !limiter->is_estimated;
}

void limiter_advance(struct limiter *limiter, int64_t now_us) {
    if (limiter->window == WINDOW_BUCKET) {
        limiter->level = level_at(limiter, now_us);
    } else if (keeps_history(limiter)) {
        history_forget_until(&limiter->history, now_us - limiter->period_us);
    } else if (period_start_us(limiter, now_us) > limiter->now_us) {
        bool is_next = period_start_us(limiter, now_us) - limiter->period_us <= limiter->now_us;
        limiter->used_before = is_next && limiter->is_estimated ? limiter->used : 0;
        limiter->used = 0;
    }
    limiter->now_us = now_us;
}

int64_t limiter_burst(const struct limiter *limiter) {
    return limiter->full / PARTS;
}

static int64_t period_end_us(const struct limiter *limiter) {
    return period_start_us(limiter, limiter->now_us) + limiter->period_us;
}

/* Rounded up. Products of a count and a time need more than 64 bits. */
static int64_t carried_over(const struct limiter *limiter) {
    __int128 parts = (__int128)limiter->used_before * (period_end_us(limiter) - limiter->now_us);
    return parts ? (int64_t)((parts + limiter->period_us - 1) / limiter->period_us) : 0;
}

int64_t limiter_remaining(const struct limiter *limiter) {
    if (limiter->window == WINDOW_BUCKET) {
        return larger(0, limiter->level) / PARTS;
    }
    int64_t used = counts_by_period(limiter) ? limiter->used + carried_over(limiter)
                                             : history_sum(&limiter->history) + limiter->held;
    return larger(0, limiter->size - used);
}

void limiter_take(struct limiter *limiter, int64_t amount) {
    if (limiter->window == WINDOW_BUCKET) {
        limiter->level = larger(smaller(0, limiter->level), limiter->level - amount * PARTS);
    } else if (counts_by_period(limiter)) {
        limiter->used += amount;
    } else {
        history_add(&limiter->history, limiter->now_us, amount);
        /* Under a flood of refusals, only the newest `size` of them decide anything. */
        history_keep(&limiter->history, limiter->size);
    }
}

void limiter_adjust(struct limiter *limiter, int64_t amount, int64_t taken_us, int64_t now_us) {
    if (!keeps_history(limiter)) {
        limiter_advance(limiter, now_us);
    }
    if (limiter->window == WINDOW_BUCKET) {
        /* A debt stops at a year's refill, so that levels and times fit 64 bits. */
        int64_t year_ticks = 365 * DAY_US / limiter->tick_us;
        int64_t most_debt = smaller(limiter->size, INT64_MAX / 4 / year_ticks) * year_ticks;
        limiter->level =
            smaller(limiter->full, larger(-most_debt, limiter->level - amount * PARTS));
    } else if (counts_by_period(limiter)) {
        int64_t start_us = period_start_us(limiter, limiter->now_us);
        if (amount > 0 || taken_us >= start_us) {
            limiter->used += amount;
        } else if (limiter->is_estimated && taken_us >= start_us - limiter->period_us) {
            limiter->used_before += amount;
        }
    } else if (amount > 0) {
        history_add(&limiter->history, now_us, amount);
    } else {
        limiter->held += amount;
    }
}

bool limiter_is_current(const struct limiter *limiter, int64_t taken_us) {
    return !counts_by_period(limiter) || taken_us >= period_start_us(limiter, limiter->now_us);
}

int64_t limiter_hold(struct limiter *limiter, int64_t amount, int64_t refund, int64_t due_us) {
    bool is_apart = refund && keeps_history(limiter);
    limiter->held += is_apart ? refund : 0;
    limiter_adjust(limiter, is_apart ? amount - refund : amount, limiter->now_us, limiter->now_us);
    return is_apart ? smaller(due_us, limiter->now_us + limiter->period_us) : due_us;
}

static int64_t level_reached_at_us(const struct limiter *limiter, int64_t level) {
    if (level <= limiter->level) {
        return limiter->now_us;
    }
    int64_t ticks = divide_up(level - limiter->level, limiter->size);
    return (tick_of(limiter, limiter->now_us) + ticks) * limiter->tick_us;
}

int64_t limiter_fits_at_us(const struct limiter *limiter, int64_t amount) {
    if (limiter->window == WINDOW_BUCKET) {
        return amount ? level_reached_at_us(limiter, amount * PARTS) : limiter->now_us;
    }
    if (amount <= limiter_remaining(limiter)) {
        return limiter->now_us;
    }
    if (limiter->window == WINDOW_FIXED) {
        return period_end_us(limiter);
    }
    if (limiter->is_estimated) {
        bool is_next = limiter->used + amount > limiter->size;
        __int128 spare = limiter->size - amount - (is_next ? 0 : limiter->used);
        return period_end_us(limiter) + is_next * limiter->period_us -
               (int64_t)(spare * limiter->period_us /
                         (is_next ? limiter->used : limiter->used_before));
    }
    int64_t room = limiter->size - amount - limiter->held;
    return (room < 0 ? limiter->now_us : history_time_leaving(&limiter->history, room)) +
           limiter->period_us;
}

int64_t limiter_fits_from_us(const struct limiter *limiter, int64_t amount, int64_t from_us) {
    /* A bucket has mostly refilled by then, which takes no division to see. */
    bool fits = limiter->window == WINDOW_BUCKET && level_at(limiter, from_us) >= amount * PARTS;
    return fits ? from_us : larger(from_us, limiter_fits_at_us(limiter, amount));
}

int64_t limiter_full_at_us(const struct limiter *limiter) {
    if (limiter->window == WINDOW_BUCKET) {
        return level_reached_at_us(limiter, limiter->full);
    }
    if (limiter->window == WINDOW_SLIDING && limiter->history.count) {
        return history_newest_us(&limiter->history) + limiter->period_us;
    }
    return limiter_fits_at_us(limiter, limiter->size);
}
