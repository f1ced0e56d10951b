#include "strategies/share.h"

#include "strategies/trailing.h"

/* Until then the last minute still holds the first burst, which says nothing of the rate. */
#define MINUTE_KNOWN_S 45.0
/* More leaves more of the limit unused, and is refused again later. */
#define CUT 0.6
/* A limit for a minute opens within one, so a longer run is an outage and shows no rate. */
#define LONGEST_SHUT_S 70.0
#define PEAK_FADES_S 2000.0
#define FADING_ENDS_S 1200.0
#define PEAK_OF_A_SERVICE 3.0
#define CLAIM_BY_HEADERS 0.8
/* A share and its boost come to no less than this. */
#define BOOSTED_CALLS_A_S 0.4
/* A limit is shallow if its headers say so, or it accepts its first burst again in this time, or
 * that burst is tiny. */
#define SHALLOW_S 12.0
enum { SMALLEST_BURST = 3 };
/* Past any limit, and exact as a whole number in the ports. */
#define LARGEST_SHARE 1e12

/* The SDK waits for the hint, or about this long without one. */
#define LONGEST_WAIT_S 9.0
#define SHORT_WAIT_S 2.5
#define LONG_WAIT_S 5.0
#define WAITS_OF_GRACE 4.0
#define WAITS_FOR_CAUTION 3.0
/* A service is given the longest wait, since a pace under its demand would feed its own backlog. */
#define STANDING_OF_A_SERVICE 3.0
/* Caution above 1 means that the SDK would be losing calls. The trouble then counts as older. */
#define AGE_AN_EXCESS_CAUTION_S 350.0

enum { DEEP, SHALLOW, SHALLOW_WITH_LONG_WAITS, WINDOW };

static const struct limit_kind {
    double grace_s; /* the least; a long wait has its own */
    double full_caution_s, most_caution;
    double spread_gaps;
    double least_of_peak; /* a bucket's best minute is its burst as well as its rate */
} kinds[] = {[DEEP] = {0, 5, 1.3, 5.5, 0.35},
             [SHALLOW] = {0, 70, 1.2, 3, 0.65},
             [SHALLOW_WITH_LONG_WAITS] = {0, 0, 1.2, 3, 0.65},
             [WINDOW] = {75, 160, 1, 1.4, 0.5}};

void share_begin(struct share *share, enum unit unit, double troubled_s, int64_t shut_us,
                 int64_t opened_us, int64_t now_us) {
    double open_s = seconds_of(now_us - opened_us);
    double shut_s = seconds_of(opened_us - shut_us);
    bool by_minute = troubled_s == 0 || troubled_s > MINUTE_KNOWN_S;
    share->from_us = by_minute ? now_us - MINUTE_US : opened_us - 1;
    /* A deep bucket fills during a pause and a shallow one hardly does, so it counts in part. */
    share->span_s = by_minute ? 60 : sqrt(open_s * open_s + shut_s * shut_s);
    share->peak_per_minute /=
        1 + fmax(0, fmin(FADING_ENDS_S, troubled_s) - share->troubled_s) / PEAK_FADES_S;
    share->unit = unit;
    share->troubled_s = troubled_s;
}

void share_note_service(struct share *share, const struct gauge *requests, int64_t age_us) {
    double accepted = (double)(requests->sent.total - requests->refused.total);
    double per_minute = 60 * accepted / (60 + seconds_of(age_us));
    share->peak_per_minute = fmax(share->peak_per_minute, PEAK_OF_A_SERVICE * per_minute);
}

static void note_depth(struct share *share, struct gauge *requests, int64_t now_us) {
    int64_t accepted = requests->sent.total - requests->refused.total;
    if (share->troubled_s == 0) {
        share->first_burst = gauge_accepted(requests, share->from_us, now_us);
        share->until_first = accepted;
    }
    bool is_outrun = accepted - share->until_first + SMALLEST_BURST > share->first_burst;
    share->is_shallow |= requests->is_shallow || (share->troubled_s < SHALLOW_S && is_outrun);
}

static void count_rate(struct share *share, struct gauge *gauges, double caution,
                       double least_of_peak, int64_t now_us) {
    struct gauge *gauge = &gauges[share->unit];
    double size = fmax(1, (double)trailing_sum(&gauge->sent, now_us) /
                              fmax(1, (double)trailing_sum(&gauges[REQUESTS].sent, now_us)));
    double rate = (double)gauge_accepted(gauge, share->from_us, now_us) / share->span_s;
    double cut = CUT * caution / sqrt(1 + 60 * rate / size);
    double calls = (double)gauge_accepted(&gauges[REQUESTS], now_us - MINUTE_US, now_us);
    share->peak_per_minute = fmax(share->peak_per_minute, calls);
    share->per_s.value = fmax(rate / (1 + cut), least_of_peak * size * share->peak_per_minute / 60);
    share->per_s.boost = fmax(0, BOOSTED_CALLS_A_S * size - share->per_s.value);
    share->gap_s = gap_of(fmax(share->peak_per_minute, 60 * share->per_s.value / size));
}

static int kind_of(const struct share *share) {
    if (share->is_window) {
        return WINDOW;
    }
    int shallow = share->wait_s > LONG_WAIT_S ? SHALLOW_WITH_LONG_WAITS : SHALLOW;
    return share->is_shallow ? shallow : DEEP;
}

double share_learn(struct share *share, struct gauge *gauges, const struct failure_run *run,
                   bool sets_no_bound, int64_t now_us) {
    share->in_rounds = run->hint_s >= WINDOW_S;
    share->is_window |= share->in_rounds;
    bool has_hint = run->said_s > 0 && run->standing <= STANDING_OF_A_SERVICE;
    share->wait_s =
        has_hint ? fmin(LONGEST_WAIT_S, fmax(share->wait_s, run->said_s)) : LONGEST_WAIT_S;
    if (!run->was_probed) {
        note_depth(share, &gauges[REQUESTS], now_us);
    }
    const struct limit_kind *kind = &kinds[kind_of(share)];
    double grace_s = fmax(kind->grace_s, WAITS_OF_GRACE * (share->wait_s - SHORT_WAIT_S));
    double full_s = fmax(kind->full_caution_s, WAITS_FOR_CAUTION * share->wait_s);
    /* A window that gives no hint shows only in how long it stays shut. */
    double shut_s = run->said_s == 0 && run->standing == 1 ? fmin(60, run->length_s) : 0;
    double age_s = fmax(0, run->age_s + shut_s - grace_s);
    double caution = fmin(kind->most_caution, age_s / full_s);
    age_s = fmax(age_s, AGE_AN_EXCESS_CAUTION_S * (caution - 1));
    if (!run->was_probed) { /* refusals that were in flight correct the count */
        count_rate(share, gauges, caution, kind->least_of_peak, now_us);
    }
    sets_no_bound |= run->length_s > LONGEST_SHUT_S;
    share->per_s.calm_s = sets_no_bound ? 0 : calm_of(age_s, share->gap_s, caution);
    return kind->spread_gaps * share->gap_s * fmin(1, (run->age_s + run->length_s) / full_s);
}

/* In a shallow bucket, the headers say little of the others. */
static double per_s_at(const struct share *share, const struct gauge *gauge, int64_t at_us) {
    double part =
        (double)gauge->own / fmax(1, (double)larger(gauge->own, gauge->limit - gauge->remaining));
    double claim = gauge->is_shallow ? 0 : CLAIM_BY_HEADERS * (double)gauge->limit * part;
    claim = gauge->windowed || gauge->is_shallow ? claim : fmax(claim, (double)gauge->remaining);
    return fmax(ceiling_at(&share->per_s, at_us), claim / 60);
}

int64_t share_spacing_us(const struct share *share, const struct gauge *gauges,
                         const int64_t *costs, int64_t now_us) {
    if (share->per_s.calm_s == 0 || share->in_rounds) {
        return 0;
    }
    double per_s = per_s_at(share, &gauges[share->unit], now_us);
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
    double per_s = per_s_at(share, gauge, share->in_rounds ? round_us : now_us);
    int64_t most = (int64_t)fmin(LARGEST_SHARE, 60 * per_s + (double)cost / 2);
    if (!share->in_rounds) {
        return gauge_fits_at_us(gauge, most, cost, now_us);
    }
    int64_t used = trailing_sum_after(&gauge->sent, round_us - 1, now_us);
    return used && used + cost > most ? round_us + MINUTE_US : now_us;
}
