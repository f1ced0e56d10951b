#include "strategies/share.h"

#include "strategies/trailing.h"

/* Until then the last minute still holds the first burst, which says nothing of the rate. */
#define MINUTE_KNOWN_S 50.0
/* More leaves more of the limit unused, and is refused again later. A window's count is exact. */
#define CUT 1.3
#define CUT_IN_BURSTS 0.35
/* The least kept of the last share, since a pause lowers the count. */
#define LEAST_KEPT 0.66
/* No bucket stays shut for this long. Each further second counts as this much age. */
#define WINDOW_S 15.0
#define AGE_A_SHUT_SECOND 1.65
/* A limit is shallow if its headers say so, or it accepts its first burst again in this time, or
 * that burst is tiny. Caution is then (0.15 + age / 300 s)^2, up to 1: in the long run waste
 * matters there too. */
#define SHALLOW_S 12.0
enum { SMALLEST_BURST = 3 };
#define FIRST_ROOT_OF_CAUTION 0.15
#define FULL_CAUTION_S 300.0
/* Of a limit in the headers, when it is enforced over spans so short that timing matters. */
#define MOST_OF_LIMIT 0.95
/* Past any limit, and exact as a whole number in the ports. */
#define LARGEST_SHARE 1e12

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

static void gauge_depth(struct share *share, struct gauge *requests, double age_s, int64_t now_us) {
    int64_t accepted = requests->sent.total - requests->refused.total;
    if (share->troubled_s == 0) {
        share->first_burst = gauge_accepted(requests, share->from_us, now_us);
        share->until_first = accepted;
    }
    bool is_outrun = accepted - share->until_first + SMALLEST_BURST > share->first_burst;
    share->is_shallow |= requests->is_shallow || (share->troubled_s < SHALLOW_S && is_outrun);
    double root = fmin(1, FIRST_ROOT_OF_CAUTION + age_s / FULL_CAUTION_S);
    share->caution = share->is_shallow && !share->in_bursts ? root * root : 1;
}

bool share_learn(struct share *share, struct gauge *gauges, const struct failure_run *run,
                 int64_t now_us) {
    if (!run->was_probed) { /* refusals that were in flight correct the count */
        struct gauge *gauge = &gauges[share->unit];
        gauge_depth(share, &gauges[REQUESTS], run->age_s, now_us);
        double size = fmax(1, (double)trailing_sum(&gauge->sent, now_us) /
                                  fmax(1, (double)trailing_sum(&gauges[REQUESTS].sent, now_us)));
        double rate = (double)gauge_accepted(gauge, share->from_us, now_us) / share->span_s;
        double cut =
            (share->in_bursts ? CUT_IN_BURSTS : CUT * share->caution) / sqrt(1 + 60 * rate / size);
        share->per_s.value = fmax(share->least_per_s, rate / (1 + cut));
        share->gap_s = share->per_s.value > 0 ? size / share->per_s.value : 0;
    }
    double beyond_s = fmin(60, run->length_s + run->hint_s) - WINDOW_S;
    share->in_bursts |= run->hint_s >= WINDOW_S;
    double age_s = run->age_s + AGE_A_SHUT_SECOND * fmax(0, beyond_s);
    share->per_s.calm_s = calm_of(share->caution * age_s, share->gap_s);
    return share->in_bursts && beyond_s >= 0;
}

int64_t share_spacing_us(const struct share *share, const struct gauge *gauges,
                         const int64_t *costs, int64_t now_us) {
    if (share->per_s.calm_s == 0) {
        return 0;
    }
    double per_s = ceiling_at(&share->per_s, now_us);
    if (gauges[share->unit].limit && !share->in_bursts) {
        per_s = fmin(per_s, MOST_OF_LIMIT * (double)gauges[share->unit].limit / 60);
    }
    return us_of(fmin(60, (double)costs[share->unit] / per_s));
}

int64_t share_fits_at_us(const struct share *share, struct gauge *gauges, const int64_t *costs,
                         int64_t now_us) {
    if (!share->in_bursts) {
        return now_us;
    }
    int64_t cost = costs[share->unit];
    double most = fmin(LARGEST_SHARE, 60 * ceiling_at(&share->per_s, now_us) + (double)cost / 2);
    return gauge_fits_at_us(&gauges[share->unit], (int64_t)most, cost, now_us);
}
