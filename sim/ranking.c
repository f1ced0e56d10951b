#include "sim/ranking.h"

#include <math.h>

static const double success_margin = 0.001 + 1e-12;
static const double latency_margin = 1.1;

static double mean(const struct summary *summary, enum figure figure) {
    return summary->mean.of[figure];
}

static bool within_noise(const struct summary *a, const struct summary *b, enum figure figure) {
    double noise = hypot(fmax(0, a->ci95.of[figure]), fmax(0, b->ci95.of[figure]));
    return fabs(mean(a, figure) - mean(b, figure)) <= noise;
}

static bool succeeds_like(const struct summary *top, const struct summary *other) {
    return mean(other, FIGURE_SUCCEEDED) > 0 &&
           (mean(top, FIGURE_SUCCESS_RATE) - mean(other, FIGURE_SUCCESS_RATE) <= success_margin ||
            within_noise(top, other, FIGURE_SUCCESS_RATE));
}

/* The leaders by success and by latency, and the winner. */
struct podium {
    const struct summary *top;
    const struct summary *quickest;
    const struct summary *best;
};

static enum decider falls_behind_on(const struct podium *podium, const struct summary *other) {
    if (other != podium->top && !succeeds_like(podium->top, other)) {
        return BY_SUCCESS;
    }
    return podium->quickest && mean(other, FIGURE_LATENCY_P99) >
                                   latency_margin * mean(podium->quickest, FIGURE_LATENCY_P99)
               ? BY_LATENCY
               : BY_WASTE;
}

static bool competes(const struct summary *summary, const struct summary *apart) {
    return summary != apart && !summary->is_oracle && !summary->class_name &&
           !isnan(mean(summary, FIGURE_SUCCESS_RATE));
}

bool can_rank(const struct comparison *comparison) {
    size_t count = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        count += competes(&comparison->summaries[i], NULL);
    }
    return count >= 2;
}

static struct podium find_podium(const struct comparison *comparison, const struct summary *apart) {
    const struct summary *first = comparison->summaries;
    const struct summary *end = first + comparison->count;
    struct podium podium = {.top = first};
    while (!competes(podium.top, apart)) {
        podium.top++;
    }
    for (const struct summary *each = first; each < end; each++) {
        if (competes(each, apart) &&
            mean(each, FIGURE_SUCCESS_RATE) > mean(podium.top, FIGURE_SUCCESS_RATE)) {
            podium.top = each;
        }
    }
    podium.quickest = podium.top;
    for (const struct summary *each = first; each < end; each++) {
        if (competes(each, apart) && falls_behind_on(&podium, each) != BY_SUCCESS &&
            mean(each, FIGURE_LATENCY_P99) < mean(podium.quickest, FIGURE_LATENCY_P99)) {
            podium.quickest = each;
        }
    }
    podium.best = podium.quickest;
    for (const struct summary *each = first; each < end; each++) {
        if (competes(each, apart) && falls_behind_on(&podium, each) == BY_WASTE &&
            mean(each, FIGURE_WASTED_CALLS) < mean(podium.best, FIGURE_WASTED_CALLS)) {
            podium.best = each;
        }
    }
    return podium;
}

static bool met_trouble(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->count; i++) {
        const struct summary *each = &comparison->summaries[i];
        /* A call that its own deadline cut short was neither refused nor faulted. */
        double cut_short = fmin(mean(each, FIGURE_REPLIES + CAUSE_TIMEOUT),
                                fmax(0, mean(each, FIGURE_GAVE_UP + RETRYLAB_DEADLINE)));
        if (competes(each, NULL) && mean(each, FIGURE_WASTED_CALLS) > cut_short + 1e-9) {
            return true;
        }
    }
    return false;
}

struct ranking rank(const struct comparison *comparison) {
    static const enum figure deciding[] = {[BY_SUCCESS] = FIGURE_SUCCESS_RATE,
                                           [BY_LATENCY] = FIGURE_LATENCY_P99,
                                           [BY_WASTE] = FIGURE_WASTED_CALLS};
    struct podium podium = find_podium(comparison, NULL);
    if (!met_trouble(comparison)) {
        return (struct ranking){.decided_by = NO_TROUBLE};
    }
    if (mean(podium.top, FIGURE_SUCCEEDED) == 0) {
        return (struct ranking){.decided_by = NO_SUCCESS};
    }
    struct ranking ranking = {.best = podium.best,
                              .runner_up = find_podium(comparison, podium.best).best};
    ranking.decided_by = falls_behind_on(&podium, ranking.runner_up);
    enum figure figure = deciding[ranking.decided_by];
    ranking.beyond_noise = !within_noise(ranking.best, ranking.runner_up, figure);
    if (mean(ranking.best, figure) == mean(ranking.runner_up, figure)) {
        ranking.decided_by = BY_NOTHING;
    }
    return ranking;
}

bool ranks_level(const struct summary *best, const struct summary *other) {
    return succeeds_like(best, other) &&
           (mean(other, FIGURE_LATENCY_P99) <= latency_margin * mean(best, FIGURE_LATENCY_P99) ||
            within_noise(best, other, FIGURE_LATENCY_P99)) &&
           (mean(other, FIGURE_WASTED_CALLS) <= mean(best, FIGURE_WASTED_CALLS) ||
            within_noise(best, other, FIGURE_WASTED_CALLS));
}
