#include "reports/compare/rows.h"

#include "common/statistics.h"

#include <math.h>

/* The chance of calling noise a change. Lower would miss more real regressions; higher would fail
 * more builds for nothing. */
#define FALSE_ALARMS 0.025

/* A gap counts once it is above `least_gap` and `least_share` of the old figure, since runs with no
 * noise would make any gap significant. It is large at LARGE times that. */
static const struct threshold {
    enum figure_id measure;
    enum { ALWAYS, IF_LOAD_ENDS, IF_SAME_JOBS, IF_OTHER_JOBS, IF_LOWER } when;
    double least_gap;
    double least_share;
} THRESHOLDS[COMPARED_FIGURES] = {
    {FIGURE_SUCCESS_RATE, ALWAYS, 0.001, 0},      {FIGURE_LONG_RUN_SUCCESS, IF_LOWER, 0.001, 0},
    {FIGURE_COLLAPSED, ALWAYS, 0.05, 0},          {FIGURE_LATENCY_P99, ALWAYS, 0.01, 0.02},
    {FIGURE_WASTED_CALLS, IF_SAME_JOBS, 1, 0.02}, {FIGURE_AMPLIFICATION, IF_OTHER_JOBS, 0.002, 0},
    {FIGURE_MAKESPAN, IF_LOAD_ENDS, 0.01, 0.02},  {FIGURE_COST, IF_SAME_JOBS, 0, 0.02},
    {FIGURE_UNRECOVERED, ALWAYS, 0.05, 0},        {FIGURE_RECOVERY, ALWAYS, 5, 0.1},
};

/* Multiples of a threshold. A LARGE gap is reported even if the test cannot confirm it. Without
 * pairs, a confirmed gap must also be over UNPAIRED, which gives up small changes for fewer false
 * alarms. */
enum { LARGE = 10, UNPAIRED = 5 };

size_t run_count(double runs) {
    return runs >= 1 && runs < 1e9 ? (size_t)runs : 1;
}

/* The gaps within pairs. Results saved by older versions have no figures by run. */
static struct sample gaps_of(const struct result_row *old, const struct result_row *new,
                             enum figure_id id) {
    struct sample gaps = {0};
    for (size_t run = 0; run < old->by_run[id].count && run < new->by_run[id].count; run++) {
        sample_add(&gaps, new->by_run[id].items[run] - old->by_run[id].items[run]);
    }
    return gaps;
}

static struct sample sample_of(const struct result_row *row, enum figure_id id, size_t runs) {
    return sample_from_ci95(isnan(row->ci95[id]) ? 1 : runs, row->mean[id], row->ci95[id]);
}

/* How long a load that lasts is simulated is our choice, so its totals say nothing by themselves.
 */
static bool applies(const struct threshold *threshold, const struct result_row *old,
                    const struct result_row *new) {
    bool lasts = json_get(old->json, "long_run") || json_get(new->json, "long_run");
    bool same_jobs = !lasts || old->mean[FIGURE_JOBS] == new->mean[FIGURE_JOBS];
    const bool holds[] = {[ALWAYS] = true,
                          [IF_LOAD_ENDS] = !lasts,
                          [IF_SAME_JOBS] = same_jobs,
                          [IF_OTHER_JOBS] = !same_jobs,
                          [IF_LOWER] =
                              new->mean[threshold->measure] < new->worst[FIGURE_SUCCESS_RATE]};
    return holds[threshold->when];
}

static enum direction change_in(const struct pairing *pairing, const struct threshold *threshold,
                                const struct result_row *old, const struct result_row *new) {
    struct sample before = sample_of(old, threshold->measure, pairing->old_runs);
    struct sample after = sample_of(new, threshold->measure, pairing->new_runs);
    struct sample gaps = gaps_of(old, new, threshold->measure);
    bool by_run = pairing->same_seeds && gaps.count;
    bool are_paired = by_run || (pairing->same_seeds && pairing->old_runs == pairing->new_runs);
    double gap = by_run ? gaps.mean : after.mean - before.mean;
    double p_value = by_run ? sample_p_value(&gaps) : samples_p_value(&before, &after);
    double size = fabs(gap) / fmax(threshold->least_gap, threshold->least_share * before.mean);
    bool more_is_better = figure_is(threshold->measure, MORE_IS_BETTER);
    enum direction direction = (gap > 0) == more_is_better ? BETTER : WORSE;
    if (are_paired) {
        return size > (p_value < FALSE_ALARMS ? 1 : LARGE) ? direction : UNCHANGED;
    }
    if (p_value < FALSE_ALARMS / (double)(pairing->rows * COMPARED_FIGURES)) {
        return size > UNPAIRED ? direction : UNCHANGED;
    }
    if (!(size > LARGE) || direction == BETTER) {
        return UNCHANGED;
    }
    /* If the settings changed too, a heavy loss of jobs is worse without further proof. */
    return !pairing->same_settings && more_is_better && size > LARGE * UNPAIRED ? direction
                                                                                : UNDECIDED;
}

size_t compare_row(const struct pairing *pairing, const struct result_row *old,
                   const struct result_row *new, struct row_change changes[COMPARED_FIGURES]) {
    size_t count = 0;
    bool loses_jobs = false;
    for (size_t i = 0; i < COMPARED_FIGURES; i++) {
        enum direction change = applies(&THRESHOLDS[i], old, new)
                                    ? change_in(pairing, &THRESHOLDS[i], old, new)
                                    : UNCHANGED;
        /* Dropping jobs makes everything else look better. */
        if (change != UNCHANGED && !(loses_jobs && change == BETTER)) {
            changes[count++] = (struct row_change){THRESHOLDS[i].measure, change};
        }
        loses_jobs |= figure_is(THRESHOLDS[i].measure, MORE_IS_BETTER) &&
                      (change == WORSE || change == UNDECIDED);
    }
    return count;
}
