#include "strategies/gauge.h"

#include "strategies/trailing.h"

#include <math.h>

/* Resets come rounded to a second, and token counts to a thousand. */
#define RESET_SLACK_US (2 * SECOND_US)
enum { ROUNDING = 1000 };
/* Of our own use, one part in so many. */
enum { PARTS_IN_DOUBT = 8 };

/* How long one sign of other senders is believed. It outlasts a window, so that their quiet minute
 * does not start a burst; the price is caution for a while after they have gone. */
#define SHARED_FOR_US (2 * MINUTE_US)

/* A busy sliding window is always about a minute from empty. A nearer reset means a fixed one. */
#define LEAST_SLIDING_RESET_US (MINUTE_US - RESET_SLACK_US)

/* The gains of shared_per_minute, tuned by simulation. Raising one leaves less of the limit unused,
 * and wastes more calls when many processes act on the same stale header. */
#define BUCKET_GAIN 2.5 /* high, since a bucket refills all the time */
#define REFILL_AS_ROOM 0.3
#define FIXED_GAIN 0.85    /* low, since n equal shares add up to more than what remains */
#define SLIDING_GAIN 1.7   /* how fast free room is claimed */
#define SLIDING_YIELD 0.23 /* how fast room is given up to others: fairness against throughput */

/* What remains in a bucket that holds less than this part of a minute says little of the others. */
#define SMALL_BUCKET 0.25

/* For so long after a header, the others are taken to send in step with us, or a little faster. */
#define IN_STEP_US (10 * SECOND_US)
#define IN_STEP_MARGIN 2.2

static double refill_per_us(const struct gauge *gauge) {
    int64_t span_us = gauge->is_quick ? larger(SECOND_US, gauge->longest_reset_us) : MINUTE_US;
    return (double)gauge->limit / (double)smaller(MINUTE_US, span_us);
}

static void refill(struct gauge *gauge, int64_t now_us) {
    gauge->level = fmin((double)gauge->limit,
                        gauge->level + refill_per_us(gauge) * (double)(now_us - gauge->level_us));
    gauge->level_us = now_us;
}

static bool slides(const struct gauge *gauge) {
    return gauge->reset_us - gauge->header_us >= LEAST_SLIDING_RESET_US;
}

int64_t gauge_fits_at_us(struct gauge *gauge, int64_t most, int64_t cost, int64_t now_us) {
    return trailing_fits_at_us(&gauge->sent, now_us, most + trailing_sum(&gauge->refused, now_us),
                               cost);
}

/* The soonest of: our own calls turn a minute old; the others' do, at an even rate; the reset. A
 * refused request, whose cost is 1, may hold its place in the window. Refused tokens do not. */
static int64_t window_ready_us(struct gauge *gauge, int64_t now_us, int64_t cost) {
    int64_t needed = gauge->sent.total - gauge->newest_total + cost;
    int64_t short_by = needed - gauge->remaining;
    if (short_by <= 0) {
        return now_us;
    }
    int64_t freed = cost == 1 ? 0 : trailing_sum(&gauge->refused, now_us);
    int64_t ready_us =
        trailing_fits_at_us(&gauge->sent, now_us, gauge->limit - gauge->others + freed, cost);
    if (slides(gauge) && short_by <= gauge->others) {
        double minutes = (double)short_by / (double)gauge->others;
        ready_us = smaller(ready_us, gauge->header_us + (int64_t)(minutes * (double)MINUTE_US));
    }
    int64_t alone_us =
        needed <= gauge->limit ? now_us : gauge_fits_at_us(gauge, gauge->limit, cost, now_us);
    return smaller(ready_us, larger(gauge->reset_us, alone_us));
}

int64_t gauge_ready_us(struct gauge *gauge, int64_t now_us, int64_t cost) {
    if (!cost || cost > gauge->limit) { /* no limit is known, or no wait would help */
        return now_us;
    }
    if (gauge->windowed) {
        return window_ready_us(gauge, now_us, cost);
    }
    refill(gauge, now_us);
    double short_by = (double)cost - gauge->level;
    int64_t ready_us =
        short_by > 0 ? now_us + 1 + (int64_t)(short_by / refill_per_us(gauge)) : now_us;
    /* The refill is a guess, and the reset is the server's word. */
    return gauge->sent.total == gauge->newest_total ? smaller(ready_us, gauge->reset_us) : ready_us;
}

bool gauge_is_ours_alone(const struct gauge *gauge, int64_t now_us) {
    bool is_deep_bucket = gauge->limit && !gauge->windowed && !gauge->is_shallow;
    return is_deep_bucket && !gauge->others && now_us >= gauge->shared_until_us;
}

bool gauge_may_run_out(const struct gauge *gauge, int64_t now_us) {
    if (!gauge->others || now_us >= gauge->header_us + IN_STEP_US) {
        return false;
    }
    double by_all = (double)(gauge->sent.total - gauge->newest_total) *
                    (double)(gauge->limit - gauge->remaining) / fmax(1, (double)gauge->own);
    return IN_STEP_MARGIN * by_all > (double)gauge->remaining;
}

/* Every process reads the same remainder and takes a share of it, so all slow down before any is
 * refused. With `own` our last 60 s, share(p) = (own / limit)^p x remaining. A power under 1 gives
 * a small sender more than its proportion, which evens the shares out. Under a window it is near 1,
 * since many small senders would together take it all at once. The rate a minute is then:
 *
 *   bucket          2.5 x share(1/2)
 *   fixed window    0.85 x share(15/16), spread over the time to the reset; room that has gone
 *                   unclaimed so far is left out of the limit, so an idle key is soon taken up
 *   sliding window  own x (1 - 0.23 x others / limit) + 1.7 x share(7/8)
 *
 * One formula cannot serve all three. A rate in proportion to the remainder suits a bucket, but a
 * sliding window frees each burst a minute later, and the senders would repeat it. */
static double shared_per_minute(const struct gauge *gauge, bool renewed) {
    double limit = (double)gauge->limit;
    double own = (double)gauge->own;
    double root = sqrt(own / limit);
    double room = renewed ? limit : (double)gauge->remaining;
    int64_t left_us = gauge->reset_us - gauge->header_us;
    if (!gauge->windowed) {
        return BUCKET_GAIN * root * room;
    }
    double eighth = sqrt(sqrt(root));
    if (!renewed && !slides(gauge)) {
        double claimed = fmax(own, limit - room * (1 - seconds_of(left_us) / 60));
        return FIXED_GAIN * own / claimed * room / sqrt(eighth) * 60 / fmax(1, seconds_of(left_us));
    }
    /* A sliding window gives back what we sent a minute ago. */
    return own * (1 - SLIDING_YIELD * (double)gauge->others / limit) +
           SLIDING_GAIN * own / limit * room / eighth;
}

int64_t gauge_turn_us(const struct gauge *gauge, int64_t sent_us, int64_t now_us, int64_t cost,
                      double haste) {
    bool renewed = now_us >= gauge->reset_us;
    double per_minute = haste * shared_per_minute(gauge, renewed);
    double minutes = fmin(1, (double)cost / fmax(1, per_minute));
    if (!gauge->windowed) { /* others may have stopped, so a part of the refill counts as room */
        double root = sqrt((double)larger(cost, gauge->own) / (double)gauge->limit);
        minutes = fmin(minutes, sqrt((double)cost / (REFILL_AS_ROOM * haste * BUCKET_GAIN * root *
                                                     (double)gauge->limit)));
    }
    int64_t turn_us = sent_us + (int64_t)(minutes * (double)MINUTE_US);
    return renewed ? turn_us : smaller(turn_us, gauge->reset_us);
}

struct gauge_mark gauge_spend(struct gauge *gauge, int64_t now_us, int64_t cost) {
    history_add(&gauge->sent, now_us, cost);
    gauge->level -= (double)cost;
    return (struct gauge_mark){gauge->sent.total, trailing_sum(&gauge->sent, now_us),
                               gauge->refused.total};
}

void gauge_refund(struct gauge *gauge, struct gauge_mark mark, int64_t now_us, int64_t cost) {
    history_forget_until(&gauge->refused, now_us - MINUTE_US);
    history_add(&gauge->refused, now_us, cost);
    gauge->level += mark.total > gauge->newest_total ? (double)cost : 0;
}

bool gauge_is_minor(const struct gauge *gauge, const struct retrylab_allowance *header,
                    int64_t now_us) {
    return header->limit > 0 && header->limit < gauge->limit && now_us < gauge->mixed_until_us;
}

void gauge_read(struct gauge *gauge, const struct retrylab_allowance *header,
                struct gauge_mark mark, int64_t sent_us, int64_t now_us) {
    if (header->limit <= 0 || mark.total < gauge->newest_total) {
        return;
    }
    if (gauge->last_limit && header->limit > gauge->last_limit) {
        gauge->mixed_until_us = now_us + MINUTE_US;
    }
    gauge->last_limit = header->limit;
    if (gauge_is_minor(gauge, header, now_us)) {
        return;
    }
    int64_t remaining = larger(0, smaller(header->remaining, header->limit));
    /* A round count may have been rounded either way, which must not look like a window or like
     * other senders. */
    int64_t rounding =
        remaining % ROUNDING == 0 && header->limit > 10 * ROUNDING ? ROUNDING / 2 : 0;
    int64_t used = header->limit - remaining + rounding;
    double minutes_to_full = (double)header->reset_us / (double)MINUTE_US;
    gauge->windowed |= (double)(header->reset_us - RESET_SLACK_US) / (double)MINUTE_US >
                       (double)used / (double)header->limit;
    /* With under half of the limit left, a near reset may be that of a small bucket. */
    gauge->is_quick |= 2 * remaining >= header->limit &&
                       (double)(2 * header->reset_us + RESET_SLACK_US) / (double)MINUTE_US <
                           (double)(used - 2 * rounding) / (double)header->limit;
    gauge->longest_reset_us = larger(gauge->longest_reset_us, header->reset_us);
    gauge->limit = header->limit;
    gauge->newest_total = mark.total;
    gauge->header_us = sent_us;
    gauge->reset_us = now_us + header->reset_us;
    gauge->remaining = remaining;
    gauge->own = larger(1, mark.trailing - trailing_sum(&gauge->refused, now_us));
    double capacity =
        gauge->windowed
            ? (double)header->limit
            : fmin((double)header->limit,
                   fmax(1, (double)remaining + minutes_to_full * (double)header->limit));
    /* Under any window, our own use is at most our last 60 s. */
    gauge->others = larger(0, (int64_t)capacity - remaining - 2 * rounding - mark.trailing);
    int64_t sent_since = gauge->sent.total - mark.total;
    gauge->is_shallow = capacity <= SMALL_BUCKET * (double)header->limit;
    /* Our later requests may have overtaken this one, and our own use is an estimate. */
    if (gauge->others > sent_since + gauge->own / PARTS_IN_DOUBT && !gauge->is_shallow) {
        gauge->shared_until_us = now_us + SHARED_FOR_US;
    }
    /* Refusals come back first, and took nothing. */
    int64_t refused_since = gauge->refused.total - mark.refused;
    gauge->level = (double)(remaining - larger(0, sent_since - refused_since));
    gauge->level_us = sent_us;
    refill(gauge, now_us);
}

int64_t gauge_accepted(struct gauge *gauge, int64_t from_us, int64_t now_us) {
    return larger(0, trailing_sum_after(&gauge->sent, from_us, now_us) -
                         trailing_sum_after(&gauge->refused, from_us, now_us));
}

void gauge_free(struct gauge *gauge) {
    history_free(&gauge->sent);
    history_free(&gauge->refused);
}
