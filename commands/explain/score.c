/* How well a limiter accounts for a log: the cost, in nats, of encoding each outcome given the
 * room that the limiter had left (minimum description length; Rissanen, 1978). Lower is better.
 *
 * Requests fall into four zones. With plenty of room, a refusal is a stray one, at a rate that is
 * fitted. With clearly none, an answer is all but impossible. Just above and just below 0 a blurred
 * clock makes either outcome likely, so each has a fitted rate too. Several widths of that edge are
 * tried, since how much the blur matters depends on the traffic. */
#include "commands/explain/hypothesis.h"

#include "common/memory.h"

#include <math.h>

/* The cost of so many hits and misses at their own rate, with that of stating the rate. */
static double bernoulli_cost(double hits, double misses, double least_rate, double most_rate) {
    double count = hits + misses;
    double rate = fmin(most_rate, fmax(least_rate, (hits + 0.5) / (count + 1)));
    double rate_cost = least_rate < most_rate ? log(count + 1) / 2 : 0;
    return rate_cost - hits * log(rate) - misses * log(1 - rate);
}

static double bin_s(const struct episode_counts *counts) {
    return (counts->last_s - counts->first_s + 1e-6) / EPISODE_BINS;
}

void episode_count(struct episode_counts *counts, double time_s, bool failed) {
    size_t bin = (size_t)fmin(EPISODE_BINS - 1, (time_s - counts->first_s) / bin_s(counts));
    (failed ? counts->failed : counts->fine)[bin]++;
}

struct episode episode_find(const struct episode_counts *counts) {
    double failed = 0;
    double fine = 0;
    for (size_t bin = 0; bin < EPISODE_BINS; bin++) {
        failed += counts->failed[bin];
        fine += counts->fine[bin];
    }
    struct episode best = {bernoulli_cost(failed, fine, 0, 1), failed / fmax(1, failed + fine)};
    /* A span begins and ends with a failure, and its two ends cost what naming them does. */
    for (size_t first = 0; first < EPISODE_BINS; first++) {
        double hits = 0;
        double misses = 0;
        for (size_t last = first; counts->failed[first] > 0 && last < EPISODE_BINS; last++) {
            hits += counts->failed[last];
            misses += counts->fine[last];
            double steady_rate = (failed - hits) / fmax(1, failed + fine - hits - misses);
            if (counts->failed[last] == 0 || hits / (hits + misses) <= steady_rate) {
                continue;
            }
            double cost = 2 * log(EPISODE_BINS) + bernoulli_cost(hits, misses, 0, 1) +
                          bernoulli_cost(failed - hits, fine - misses, 0, 1);
            if (cost < best.cost) {
                best = (struct episode){cost, steady_rate, hits / (hits + misses),
                                        counts->first_s + (double)first * bin_s(counts),
                                        last + 1 == EPISODE_BINS
                                            ? INFINITY
                                            : counts->first_s + (double)(last + 1) * bin_s(counts)};
            }
        }
    }
    best.failures = (size_t)failed;
    return best;
}

#define ROOM_DUST 1e-9 /* what rounding may take from an exact fit */

/* Of answers that a full limiter lets through all the same. */
#define LEAK 0.002

/* A rate at which the edge's upper half refuses beyond this would just mean a lower limit. */
#define MOST_UPPER_RATE 0.85

/* Refusals that hints agree with are far from independent, so their weight has a cap. A hint that
 * never changes may be a constant of the gateway's, so it counts for little. */
#define MOST_HINT_WEIGHT 60.0
#define CONSTANT_HINT_WEIGHT 8.0
#define WEIGHT_A_HINT 0.7

/* Widths of the edge, in what the clock's blur can move: what was charged around a request, and
 * what the limit lets through meanwhile. Each step up costs a nat. */
static const double WIDTHS[] = {0, 0.15, 0.4, 1, 2.5};
enum { WIDTH_COUNT = COUNT_OF(WIDTHS) };

/* Outcomes, refused last. */
typedef double outcomes[2];

static double zone_cost(const outcomes zone, double least_rate, double most_rate) {
    return bernoulli_cost(zone[1], zone[0], least_rate, most_rate);
}

static double blur_of(const struct replay *replay, const struct hypothesis *hypothesis, size_t i) {
    return replay->nearby[i] + hypothesis->value / 60 * 4 * replay->evidence->blur_s;
}

bool *requests_at_limit(const struct evidence *evidence, const struct hypothesis *hypothesis) {
    bool *at_limit = allocate(evidence->count, sizeof *at_limit);
    struct replay replay = replay_open(evidence, hypothesis->meter);
    replay_run(&replay, hypothesis, false);
    /* Even an exact clock is rounded, and is not the limiter's own. */
    double width = fmax(WIDTHS[2], hypothesis->width);
    for (size_t i = 0; i < evidence->count; i++) {
        at_limit[i] = !(replay.room[i] + ROOM_DUST >= width * blur_of(&replay, hypothesis, i));
    }
    replay_free(&replay);
    return at_limit;
}

double score_doubt(struct replay *replay, const struct hypothesis *hypothesis) {
    replay_run(replay, hypothesis, false);
    double edges = 0;
    double count = 0;
    for (size_t i = 0; i < replay->evidence->count; i++) {
        double edge = hypothesis->width * blur_of(replay, hypothesis, i);
        if (fabs(replay->room[i]) < edge) {
            edges += edge;
            count++;
        }
    }
    return edges / fmax(1, count) / 2;
}

/* By the first width that holds them. What was sent before the log began is unknown, so the first
 * minute is counted apart. */
struct rings {
    outcomes early[WIDTH_COUNT + 1];
    outcomes late[WIDTH_COUNT + 1];
    outcomes below[WIDTH_COUNT + 1];
    outcomes unknown;
};

static size_t ring_of(double depth, double blur) {
    size_t ring = depth >= WIDTHS[WIDTH_COUNT - 1] * blur ? WIDTH_COUNT : 1;
    while (ring < WIDTH_COUNT && depth >= WIDTHS[ring] * blur) {
        ring++;
    }
    return ring;
}

static double cost_at(const struct rings *rings, size_t width) {
    enum { UPPER, LOWER, FULL, EARLY, LATE, ROOMY, ZONES };
    outcomes zones[ZONES] = {0};
    for (size_t refused = 0; refused < 2; refused++) {
        for (size_t ring = 1; ring <= WIDTH_COUNT; ring++) {
            zones[ring <= width ? UPPER : LATE][refused] += rings->late[ring][refused];
            zones[ring <= width ? UPPER : EARLY][refused] += rings->early[ring][refused];
            zones[ring <= width ? LOWER : FULL][refused] += rings->below[ring][refused];
        }
        zones[ROOMY][refused] = zones[EARLY][refused] + zones[LATE][refused];
    }
    return (double)width + zone_cost(rings->unknown, 0, 1) +
           zone_cost(zones[UPPER], 0, MOST_UPPER_RATE) + zone_cost(zones[LOWER], 0.5, 1) +
           zone_cost(zones[FULL], 1 - LEAK, 1 - LEAK) +
           fmin(zone_cost(zones[ROOMY], 0, 1),
                3 + zone_cost(zones[EARLY], 0, 1) + zone_cost(zones[LATE], 0, 1));
}

struct hypothesis judged(struct replay *replay, struct hypothesis hypothesis) {
    replay_run(replay, &hypothesis, false);
    const struct evidence *evidence = replay->evidence;
    struct rings rings = {0};
    for (size_t i = 0; i < evidence->count; i++) {
        if (evidence->role[i] != SCORED) {
            continue;
        }
        double room = replay->room[i] + ROOM_DUST;
        double blur = blur_of(replay, &hypothesis, i);
        outcomes *above = evidence->time_s[i] < evidence->time_s[0] + 60 ? rings.early : rings.late;
        double *zone = isnan(room) ? rings.unknown
                       : room >= 0 ? above[ring_of(room, blur)]
                                   : rings.below[ring_of(-room - replay->amount[i], blur)];
        zone[is_refused(evidence->requests[i])]++;
    }
    hypothesis.cost = INFINITY;
    for (size_t width = 0; width < WIDTH_COUNT; width++) {
        double cost = cost_at(&rings, width);
        hypothesis.width = cost < hypothesis.cost ? WIDTHS[width] : hypothesis.width;
        hypothesis.cost = fmin(cost, hypothesis.cost);
    }
    return hypothesis;
}

static double hint_weight(const struct evidence *evidence, double hints) {
    return fmin(WEIGHT_A_HINT * hints,
                evidence->hints_vary ? MOST_HINT_WEIGHT : CONSTANT_HINT_WEIGHT);
}

static bool has_hint(const struct evidence *evidence, size_t i) {
    return evidence->role[i] == SCORED && is_refused(evidence->requests[i]) &&
           evidence->requests[i]->hint_us >= 0;
}

double score_hints(struct replay *replay, const struct hypothesis *hypothesis) {
    replay_run(replay, hypothesis, true);
    const struct evidence *evidence = replay->evidence;
    double hints = 0;
    double agreeing = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        if (has_hint(evidence, i)) {
            /* Most hints are rounded up to a second. */
            double hint_s = seconds_of(evidence->requests[i]->hint_us);
            double gap_s = fabs(fmax(0, replay->wait_s[i]) - (hint_s - 0.5));
            hints++;
            agreeing += gap_s <= 0.5 + 2 * evidence->blur_s + 0.02 * hint_s;
        }
    }
    return hints > 0 ? hint_weight(evidence, hints) * agreeing / hints : 0;
}

double score_without_limit(const struct evidence *evidence) {
    struct episode_counts counts = {evidence->time_s[0], evidence->time_s[evidence->count - 1]};
    double hints = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        hints += has_hint(evidence, i);
        if (evidence->role[i] == SCORED) {
            episode_count(&counts, evidence->time_s[i], is_refused(evidence->requests[i]));
        }
    }
    return episode_find(&counts).cost - (evidence->hints_vary ? 0 : hint_weight(evidence, hints));
}
