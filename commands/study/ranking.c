#include "commands/study/ranking.h"

#include "common/statistics.h"

#include <math.h>

#define SUCCESS_MARGIN (0.001 + 1e-12)
#define LEVEL_MARGIN 1.1

/* So few wasted calls are as good as none, and buy no latency. */
#define NEGLIGIBLE_WASTE 0.005

static double mean(const struct summary *summary, enum figure_id figure) {
    return summary->mean.of[figure];
}

/* Run by run, since runs share their seeds. */
static bool beyond_noise(const struct summary *a, const struct summary *b, enum figure_id figure) {
    struct sample gaps = {0};
    for (size_t run = 0; run < a->run_count; run++) {
        sample_add(&gaps, a->runs[run].of[figure] - b->runs[run].of[figure]);
    }
    return sample_p_value(&gaps) < 0.025;
}

static double waste_factor(const struct summary *summary) {
    double calls = mean(summary, FIGURE_ATTEMPTS) / mean(summary, FIGURE_AMPLIFICATION);
    double cancelled = fmax(0, mean(summary, FIGURE_CANCELLED));
    double failed = mean(summary, FIGURE_WASTED_CALLS) - cancelled;
    return cbrt(failed + NEGLIGIBLE_WASTE * calls) *
           (cancelled ? pow(1 + cancelled / calls, 2) : 1);
}

/* A millisecond is added, lest answers that take no time hide the waste. */
static double latency_factor(const struct summary *summary) {
    return mean(summary, FIGURE_LATENCY_P99) + 0.001;
}

static double burden(const struct summary *summary) {
    return latency_factor(summary) * waste_factor(summary);
}

static bool succeeds_like(double top_rate, const struct summary *other) {
    return mean(other, FIGURE_SUCCEEDED) > 0 &&
           top_rate - mean(other, FIGURE_SUCCESS_RATE) <= SUCCESS_MARGIN;
}

static bool collapsed(const struct summary *summary) {
    return mean(summary, FIGURE_COLLAPSED) > 0 || summary->long_run.collapses;
}

/* Those that have their place already. */
struct placed {
    const struct summary *const *summaries;
    size_t count;
};

static bool competes(const struct summary *summary, const struct placed *placed) {
    for (size_t i = 0; placed && i < placed->count; i++) {
        if (placed->summaries[i] == summary) {
            return false;
        }
    }
    return !summary->sees_provider && !summary->class_name &&
           !isnan(mean(summary, FIGURE_SUCCESS_RATE));
}

bool can_rank(const struct comparison *comparison) {
    size_t count = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        count += competes(&comparison->summaries[i], NULL);
    }
    return count >= 2;
}

static const struct summary *most_successful(const struct comparison *comparison,
                                             const struct placed *placed) {
    const struct summary *top = NULL;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct summary *each = &comparison->summaries[i];
        if (competes(each, placed) &&
            (!top || mean(each, FIGURE_SUCCESS_RATE) > mean(top, FIGURE_SUCCESS_RATE))) {
            top = each;
        }
    }
    return top;
}

static const struct summary *find_best(const struct comparison *comparison,
                                       const struct placed *placed) {
    const struct summary *best = most_successful(comparison, placed);
    double top_rate = best ? mean(best, FIGURE_SUCCESS_RATE) : NAN;
    for (size_t i = 0; best && i < comparison->count; i++) {
        const struct summary *each = &comparison->summaries[i];
        if (competes(each, placed) && succeeds_like(top_rate, each) &&
            (collapsed(each) == collapsed(best) ? burden(each) < burden(best) : collapsed(best))) {
            best = each;
        }
    }
    return best;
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

static enum decider decider_of(double top_rate, const struct summary *best,
                               const struct summary *next) {
    if (!succeeds_like(top_rate, next)) {
        return BY_SUCCESS;
    }
    if (collapsed(next) != collapsed(best)) {
        return BY_COLLAPSE;
    }
    if (burden(next) == burden(best)) {
        return BY_NOTHING;
    }
    return latency_factor(next) / latency_factor(best) > waste_factor(next) / waste_factor(best)
               ? BY_LATENCY
               : BY_WASTE;
}

struct ranking rank(const struct comparison *comparison) {
    static const enum figure_id deciding[] = {[BY_SUCCESS] = FIGURE_SUCCESS_RATE,
                                              [BY_COLLAPSE] = FIGURE_COLLAPSED,
                                              [BY_LATENCY] = FIGURE_LATENCY_P99,
                                              [BY_WASTE] = FIGURE_WASTED_CALLS,
                                              [BY_NOTHING] = FIGURE_JOBS};
    const struct summary *top = most_successful(comparison, NULL);
    const struct summary *best = find_best(comparison, NULL);
    const struct summary *next = find_best(comparison, &(struct placed){&best, 1});
    if (!top || !best || !next || !met_trouble(comparison)) {
        return (struct ranking){.decided_by = NO_TROUBLE};
    }
    if (mean(top, FIGURE_SUCCEEDED) == 0) {
        return (struct ranking){.decided_by = NO_SUCCESS};
    }
    enum decider decider = decider_of(mean(top, FIGURE_SUCCESS_RATE), best, next);
    return (struct ranking){best, next, decider, beyond_noise(best, next, deciding[decider])};
}

size_t rank_all(const struct comparison *comparison, const struct summary **order) {
    struct placed placed = {order};
    for (const struct summary *next; (next = find_best(comparison, &placed));) {
        order[placed.count++] = next;
    }
    return placed.count;
}

bool ranks_level(const struct summary *best, const struct summary *other) {
    return succeeds_like(mean(best, FIGURE_SUCCESS_RATE), other) &&
           collapsed(other) <= collapsed(best) && burden(other) <= LEVEL_MARGIN * burden(best);
}
