#include "strategies/share.h"

#include "strategies/trailing.h"

/* Until then the last minute still holds the first burst, which says nothing of the rate. */
#define MINUTE_KNOWN_S 45.0
/* More leaves more of the limit unused, and is refused again later. */
#define CUT 0.6
/* The least kept of the last share, and of the mean rate, since a pause lowers the count. */
#define LEAST_KEPT 0.6
/* A share grows by no less than this, so that a process that was crowded out comes back. */
#define LEAST_STEP_CALLS_A_S 0.5
/* A limit is shallow if its headers say so, or it accepts its first burst again in this time, or
 * that burst is tiny. */
#define SHALLOW_S 12.0
enum { SMALLEST_BURST = 3 };
/* Of a limit in the headers, when it is enforced over spans so short that timing matters. */
#define MOST_OF_LIMIT 0.96
/* A round's share is the ceiling at this point in it. */
#define INTO_ROUND_S 20.0
/* Past any limit, and exact as a whole number in the ports. */
#define LARGEST_SHARE 1e12

static const struct kind {
    double full_caution_s; /* the least age for it */
    double spread_gaps;
} deep = {5, 5.5}, shallow = {105, 2}, window = {160, 1.1};

void share_begin(struct share *share, enum unit unit, double troubled_s, int64_t shut_us,
                 int64_t opened_us, int64_t now_us) {
    double open_s = seconds_of(now_us - opened_us);
    double shut_s = seconds_of(opened_us - shut_us);
    bool by_minute = troubled_s == 0 || troubled_s > MINUTE_KNOWN_S;
    share->from_us = by_minute ? now_us - MINUTE_US : opened_us - 1;
    /* A deep bucket fills during a pause and a shallow one hardly does, so it counts in part. */
    share->span_s = by_minute ? 60 : sqrt(open_s * open_s + shut_s * shut_s);
    share->least_per_s = unit == share->unit ? LEAST_KEPT * share->per_s.value : 0;
    share->unit = unit;
    share->troubled_s = troubled_s;
}

static void gauge_depth(struct share *share, struct gauge *requests, int64_t now_us) {
    int64_t accepted = requests->sent.total - requests->refused.total;
    if (share->troubled_s == 0) {
        share->first_burst = gauge_accepted(requests, share->from_us, now_us);
        share->until_first = accepted;
    }
    bool is_outrun = accepted - share->until_first + SMALLEST_BURST > share->first_burst;
    share->is_shallow |= requests->is_shallow || (share->troubled_s < SHALLOW_S && is_outrun);
}

static void count_rate(struct share *share, struct gauge *gauges, double caution, int64_t now_us) {
    struct gauge *gauge = &gauges[share->unit];
    double size = fmax(1, (double)trailing_sum(&gauge->sent, now_us) /
                              fmax(1, (double)trailing_sum(&gauges[REQUESTS].sent, now_us)));
    double rate = (double)gauge_accepted(gauge, share->from_us, now_us) / share->span_s;
    double cut = CUT * caution / sqrt(1 + 60 * rate / size);
    share->per_s.value = fmax(share->least_per_s, rate / (1 + cut));
    if (share->troubled_s > MINUTE_KNOWN_S) {
        int64_t calls = gauges[REQUESTS].sent.total - gauges[REQUESTS].refused.total;
        double mean = size * (double)(calls - share->until_first) / share->troubled_s;
        share->per_s.value = fmax(share->per_s.value, LEAST_KEPT * mean);
    }
    share->per_s.step = fmax(share->per_s.value, LEAST_STEP_CALLS_A_S * size);
    share->gap_s = gap_of(60 * share->per_s.value / size);
}

double share_learn(struct share *share, struct gauge *gauges, const struct failure_run *run,
                   bool rises, int64_t now_us) {
    share->in_rounds = run->hint_s >= WINDOW_S;
    share->is_window |= share->in_rounds;
    if (!run->was_probed) {
        gauge_depth(share, &gauges[REQUESTS], now_us);
    }
    const struct kind *kind = share->is_window ? &window : share->is_shallow ? &shallow : &deep;
    /* A window that gives no hint shows only in how long it stays shut. */
    bool is_silent = run->said_s == 0 && run->standing == 1;
    double age_s = run->age_s + (is_silent ? fmax(0, fmin(60, run->length_s) - WINDOW_S) : 0);
    double caution = pause_caution(run, age_s, kind->full_caution_s);
    if (!run->was_probed) { /* refusals that were in flight correct the count */
        count_rate(share, gauges, caution, now_us);
    }
    share->per_s.calm_s = rises ? 0 : calm_of(age_s, share->gap_s, caution);
    return kind->spread_gaps * share->gap_s *
           pause_caution(run, run->age_s + run->length_s, kind->full_caution_s);
}

int64_t share_spacing_us(const struct share *share, const struct gauge *gauges,
                         const int64_t *costs, int64_t now_us) {
    if (share->per_s.calm_s == 0 || share->in_rounds) {
        return 0;
    }
    double per_s = ceiling_at(&share->per_s, now_us);
    if (gauges[share->unit].limit && !share->is_window) {
        per_s = fmin(per_s, MOST_OF_LIMIT * (double)gauges[share->unit].limit / 60);
    }
    return us_of(fmin(60, (double)costs[share->unit] / per_s));
}

int64_t share_fits_at_us(const struct share *share, struct gauge *gauges, const int64_t *costs,
                         int64_t now_us) {
    if (!share->is_window) {
        return now_us;
    }
    struct gauge *gauge = &gauges[share->unit];
    int64_t cost = costs[share->unit];
    int64_t round_us = now_us - (now_us - share->per_s.since_us) % MINUTE_US;
    double per_s =
        ceiling_at(&share->per_s, share->in_rounds ? round_us + us_of(INTO_ROUND_S) : now_us);
    int64_t most = (int64_t)fmin(LARGEST_SHARE, 60 * per_s + (double)cost / 2);
    if (!share->in_rounds) {
        return gauge_fits_at_us(gauge, most, cost, now_us);
    }
    int64_t used = trailing_sum_after(&gauge->sent, round_us - 1, now_us);
    return used && used + cost > most ? round_us + MINUTE_US : now_us;
}
