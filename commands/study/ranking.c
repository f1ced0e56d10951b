/* Which strategy did best.
 *
 * Success comes first: only those within 0.1 point of the highest mean are in the running, and of
 * them only those that never collapsed, if there are any. Among these the least
 *
 *     p99 x cbrt(wasted calls + 0.5% of the calls)
 *
 * wins. So half the p99 is worth eight times the waste, and a p99 that is 10% lower only 1.4 times.
 * A call that lost a hedge's race is a price paid on purpose, and no sign of trouble. It is left
 * out of that waste, and multiplies the whole by (1 + cancelled / calls)^2. Noise never changes the
 * order; it only says how sure the order is.
 *
 * Under a load that lasts, success is that of the long run.
 *
 * With several classes, success is that of the worst, and the p99 is their geometric mean, in which
 * a chat's seconds count as much as a batch's hours. */
#include "commands/study/advice.h"
#include "common/memory.h"
#include "common/statistics.h"

#include <stdlib.h>

#define SUCCESS_MARGIN (0.001 + 1e-12)
#define LEVEL_MARGIN 1.1
#define NOISE_CHANCE 0.025

/* So few wasted calls are as good as none, and buy no latency. */
#define NEGLIGIBLE_WASTE 0.005

/* Added to a p99, lest answers that take no time hide the waste. */
#define LEAST_P99_S 0.001

static double mean(const struct contender *contender, enum figure_id figure) {
    return contender->summary.mean.of[figure];
}

/* Run by run, since runs share their seeds. */
static bool beyond_noise(const struct summary *a, const struct summary *b, enum figure_id figure) {
    struct sample gaps = {0};
    for (size_t run = 0; run < a->run_count; run++) {
        sample_add(&gaps, a->runs[run].of[figure] - b->runs[run].of[figure]);
    }
    return sample_p_value(&gaps) < NOISE_CHANCE;
}

static double waste_factor(const struct contender *each) {
    double cancelled = fmax(0, mean(each, FIGURE_CANCELLED));
    double failed = mean(each, FIGURE_WASTED_CALLS) - cancelled;
    return cbrt(failed + NEGLIGIBLE_WASTE * each->calls) *
           (cancelled ? pow(1 + cancelled / each->calls, 2) : 1);
}

static double burden(const struct contender *contender) {
    return contender->p99_s * waste_factor(contender);
}

static bool succeeds_like(double top_rate, const struct contender *other) {
    return mean(other, FIGURE_SUCCEEDED) > 0 &&
           top_rate - mean(other, FIGURE_SUCCESS_RATE) <= SUCCESS_MARGIN;
}

static bool collapsed(const struct contender *contender) {
    return mean(contender, FIGURE_COLLAPSED) > 0;
}

static size_t most_successful(const struct contender *all, size_t count) {
    size_t top = 0;
    for (size_t i = 1; i < count; i++) {
        top = mean(&all[i], FIGURE_SUCCESS_RATE) > mean(&all[top], FIGURE_SUCCESS_RATE) ? i : top;
    }
    return top;
}

/* Moves the best to the front, and keeps the order of the rest. */
static void bring_best_first(struct contender *all, size_t count) {
    struct contender *best = &all[most_successful(all, count)];
    double top_rate = mean(best, FIGURE_SUCCESS_RATE);
    for (struct contender *each = all; each < all + count; each++) {
        if (succeeds_like(top_rate, each) &&
            (collapsed(each) == collapsed(best) ? burden(each) < burden(best) : collapsed(best))) {
            best = each;
        }
    }
    struct contender first = *best;
    memmove(all + 1, all, (size_t)(best - all) * sizeof *all);
    *all = first;
}

/* A call that its own deadline cut short was neither refused nor faulted. */
static bool met_trouble(const struct contender *each) {
    double cut_short = fmin(mean(each, FIGURE_REPLIES + CAUSE_TIMEOUT),
                            fmax(0, mean(each, FIGURE_GAVE_UP + RETRYLAB_DEADLINE)));
    return mean(each, FIGURE_WASTED_CALLS) > cut_short + 1e-9;
}

static enum ranking_decider decider_of(const struct contender *top, const struct contender *best,
                                       const struct contender *next) {
    if (!succeeds_like(mean(top, FIGURE_SUCCESS_RATE), next)) {
        return mean(top, FIGURE_SUCCEEDED) == 0 ? NO_SUCCESS : BY_SUCCESS;
    }
    return collapsed(next) != collapsed(best)                                    ? BY_COLLAPSE
           : burden(next) == burden(best)                                        ? BY_NOTHING
           : next->p99_s / best->p99_s > waste_factor(next) / waste_factor(best) ? BY_LATENCY
                                                                                 : BY_WASTE;
}

static void enter(struct ranking *ranking, const struct summary *rows, size_t count, size_t arm) {
    struct contender contender = {.arm = arm, .p99_s = 1};
    for (const struct summary *row = rows; row < rows + count; row++) {
        const double *of = row->mean.of;
        if (isnan(of[FIGURE_SUCCESS_RATE]) ||
            (row->row && !row->row->class->strategy && row->row->stack.sees_provider)) {
            return;
        }
        contender.p99_s *= pow(of[FIGURE_LATENCY_P99] + LEAST_P99_S, 1 / (double)count);
        contender.calls += of[FIGURE_ATTEMPTS] / of[FIGURE_AMPLIFICATION];
    }
    contender.summary = summary_of_arm(rows, count);
    for (size_t run = 0; run <= contender.summary.run_count; run++) {
        double *of = run ? contender.summary.runs[run - 1].of : contender.summary.mean.of;
        of[FIGURE_SUCCESS_RATE] = fmin(of[FIGURE_SUCCESS_RATE], of[FIGURE_LONG_RUN_SUCCESS]);
    }
    ranking->order[ranking->count++] = contender;
}

struct ranking rank(const struct scenario *scenario, const struct comparison *comparison) {
    static const enum figure_id deciding[NO_SUCCESS + 1] = {[BY_SUCCESS] = FIGURE_SUCCESS_RATE,
                                                            [BY_COLLAPSE] = FIGURE_COLLAPSED,
                                                            [BY_LATENCY] = FIGURE_LATENCY_P99,
                                                            [BY_WASTE] = FIGURE_WASTED_CALLS};
    struct ranking ranking = {allocate(comparison->count, sizeof *ranking.order),
                              .decided_by = NO_TROUBLE};
    size_t classes = scenario->classes.count;
    for (size_t i = 0; i < comparison->count; i += classes) {
        enter(&ranking, &comparison->summaries[i], classes, i / classes);
    }
    struct contender *order = ranking.order;
    bool has_trouble = false;
    for (size_t i = 0; i < ranking.count; i++) {
        bring_best_first(order + i, ranking.count - i);
        has_trouble = has_trouble || met_trouble(&order[i]);
    }
    if (has_trouble && ranking.count > 1) {
        ranking.decided_by =
            decider_of(&order[most_successful(order, ranking.count)], order, order + 1);
        ranking.has_winner = ranking.decided_by != NO_SUCCESS;
        ranking.beyond_noise =
            beyond_noise(&order[0].summary, &order[1].summary, deciding[ranking.decided_by]);
    }
    return ranking;
}

void ranking_free(struct ranking *ranking) {
    for (size_t i = 0; i < ranking->count; i++) {
        summary_free(&ranking->order[i].summary);
    }
    free(ranking->order);
}

bool ranks_level(const struct contender *best, const struct contender *other) {
    return succeeds_like(mean(best, FIGURE_SUCCESS_RATE), other) &&
           collapsed(other) <= collapsed(best) && burden(other) <= LEVEL_MARGIN * burden(best);
}
