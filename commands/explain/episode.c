#include "commands/explain/episode.h"

#include "commands/explain/score.h"

#include <math.h>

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
    return best;
}
