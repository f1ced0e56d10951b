#include "strategies/gauge.h"

#include "strategies/trailing.h"

#include <math.h>

/* Resets come rounded to a second, and token counts to a thousand. */
#define RESET_SLACK_US (2 * SECOND_US)
enum { ROUNDING = 1000 };

static double refill_per_us(const struct gauge *gauge) {
    return gauge->windowed ? 0 : (double)gauge->limit / (double)MINUTE_US;
}

static void refill(struct gauge *gauge, int64_t now_us) {
    gauge->level = fmin(gauge->capacity,
                        gauge->level + refill_per_us(gauge) * (double)(now_us - gauge->level_us));
    gauge->level_us = now_us;
}

int64_t gauge_ready_us(struct gauge *gauge, int64_t now_us, int64_t cost) {
    refill(gauge, now_us);
    double short_by = fmin((double)cost, gauge->capacity) - gauge->level;
    if (!gauge->limit || cost > gauge->limit || short_by <= 0) {
        return now_us;
    }
    if (!gauge->windowed) {
        return now_us + 1 + (int64_t)(short_by / refill_per_us(gauge));
    }
    /* What others had in the window has left it a minute later. */
    int64_t beside_others_us =
        trailing_fits_at_us(&gauge->sent, now_us, gauge->limit - gauge->others, cost);
    return larger(trailing_fits_at_us(&gauge->sent, now_us, gauge->limit, cost),
                  smaller(beside_others_us, gauge->header_us + MINUTE_US));
}

struct gauge_mark gauge_spend(struct gauge *gauge, int64_t now_us, int64_t cost) {
    history_add(&gauge->sent, now_us, cost);
    gauge->level -= (double)cost;
    return (struct gauge_mark){gauge->sent.total, trailing_sum(&gauge->sent, now_us)};
}

void gauge_read(struct gauge *gauge, const struct retrylab_allowance *header,
                struct gauge_mark mark, int64_t sent_us, int64_t now_us) {
    if (header->limit <= 0 || mark.total < gauge->newest_total) {
        return;
    }
    int64_t remaining = larger(0, smaller(header->remaining, header->limit));
    if (remaining % ROUNDING == 0 && header->limit > 10 * ROUNDING) {
        remaining -= ROUNDING / 2;
    }
    int64_t used = header->limit - remaining;
    double minutes_to_full = (double)header->reset_us / (double)MINUTE_US;
    gauge->windowed |= (double)(header->reset_us - RESET_SLACK_US) / (double)MINUTE_US >
                       (double)used / (double)header->limit;
    gauge->limit = header->limit;
    gauge->newest_total = mark.total;
    gauge->header_us = sent_us;
    gauge->others = larger(0, used - mark.trailing);
    gauge->capacity =
        gauge->windowed
            ? (double)header->limit
            : fmin((double)header->limit,
                   fmax(1, (double)remaining + minutes_to_full * (double)header->limit));
    gauge->level = (double)(remaining - (gauge->sent.total - mark.total));
    gauge->level_us = sent_us;
    refill(gauge, now_us);
}

int64_t gauge_accepted(struct gauge *gauge, int64_t now_us) {
    return larger(0, trailing_sum(&gauge->sent, now_us) - trailing_sum(&gauge->refused, now_us));
}

void gauge_free(struct gauge *gauge) {
    history_free(&gauge->sent);
    history_free(&gauge->refused);
}
