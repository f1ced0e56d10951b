#include "commands/explain/search.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What it costs to state a rarer kind of limiter, so that it wins only on evidence. */
enum { SLICE_COST = 5, BURST_COST = 7, PHASE_COST = 3, RAMP_COST = 8, ODDITY_COST = 5 };

static bool counts_alike(const struct evidence *evidence, struct meter a, struct meter b) {
    bool alike = true;
    for (size_t i = 0; alike && i < evidence->count; i++) {
        alike = meter_amount(a, evidence->requests[i]) == meter_amount(b, evidence->requests[i]);
    }
    return alike;
}

size_t meters_of(const struct evidence *evidence, bool as_named, struct meter meters[MOST_METERS]) {
    size_t named[LIMIT_SLICE] = {0};
    size_t refusals = 0;
    bool has_tokens = false;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct log_request *request = evidence->requests[i];
        has_tokens |= request->input_tokens > 0 || request->output_tokens > 0;
        if (evidence->role[i] == SCORED && is_refused(request)) {
            refusals++;
            named[request->refused_by < 0 ? 0 : limit_whole(request->refused_by)] +=
                request->refused_by >= 0;
        }
    }
    struct meter all[MOST_METERS] = {{LIMIT_RPM, dialects[0], true}, {LIMIT_RPM, dialects[0]}};
    size_t count = 2;
    for (size_t i = 0; has_tokens && dialects[i] && count + 2 < MOST_METERS; i++) {
        all[count++] = (struct meter){LIMIT_TPM, dialects[i]};
    }
    for (enum limit key = LIMIT_ITPM; has_tokens && key <= LIMIT_OTPM; key++) {
        all[count++] = (struct meter){key, dialects[0]};
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_new = true;
        for (size_t k = 0; all[i].key != LIMIT_RPM && k < kept; k++) {
            is_new &= meters[k].key == LIMIT_RPM || !counts_alike(evidence, meters[k], all[i]);
        }
        /* Where most replies name their limit, they are believed. */
        size_t named_requests = named[LIMIT_RPM];
        size_t named_tokens = named[LIMIT_TPM] + named[LIMIT_ITPM] + named[LIMIT_OTPM];
        size_t named_other = all[i].key == LIMIT_RPM ? named_tokens * has_tokens : named_requests;
        if (is_new && !(as_named && 2 * named_other > refusals)) {
            meters[kept++] = all[i];
        }
    }
    return kept;
}

struct search {
    const struct evidence *evidence;
    const struct hypothesis *like;
    struct meter meters[MOST_METERS];
    struct fitted found[MOST_METERS][FAMILIES_A_METER];
    size_t counts[MOST_METERS];
};

static void keep(struct search *search, size_t index, struct replay *replay, struct fitted fitted,
                 double cost) {
    if (!isfinite(fitted.score.cost)) {
        return;
    }
    fitted = fit_rounded(replay, fitted);
    if (fitted.hypothesis.window == WINDOW_BUCKET && replay->meter.count_failed) {
        fitted = fit_calibrated(replay, fitted);
    }
    replay_run(replay, &fitted.hypothesis, true);
    if (!fit_holds_up(replay, &fitted)) {
        return;
    }
    fitted.score.cost += cost + (replay->meter.key > LIMIT_TPM ? ODDITY_COST : 0) +
                         (fitted.hypothesis.period_s < 60 ? SLICE_COST : 0) - score_hints(replay);
    search->found[index][search->counts[index]++] = fitted;
}

static void search_buckets(struct search *search, size_t index, struct replay *replay,
                           struct hypothesis plain) {
    const struct evidence *evidence = search->evidence;
    keep(search, index, replay, fit_value(replay, plain), 0);
    size_t first = first_refusal(evidence);
    if (plain.period_s == 60 && evidence->time_s[first] < evidence->time_s[0] + 10) {
        struct hypothesis amid = plain;
        amid.starts_empty = true;
        keep(search, index, replay, fit_value(replay, amid), ODDITY_COST);
    }
    if (plain.meter.key == LIMIT_RPM) {
        keep(search, index, replay, fit_burst(replay, plain), BURST_COST);
    }
}

static bool search_meter(void *context, size_t index, struct error *error) {
    static const double PERIODS_S[] = {60, 10, 1};
    (void)error;
    struct search *search = context;
    struct meter meter = search->meters[index];
    struct replay replay = replay_open(search->evidence, meter);
    const struct hypothesis *like = search->like;
    for (size_t i = 0; replay.mean_amount > 0 && i < COUNT_OF(PERIODS_S) * WINDOW_COUNT; i++) {
        struct hypothesis plain = {meter, i % WINDOW_COUNT,
                                   .period_s = PERIODS_S[i / WINDOW_COUNT]};
        if ((like && like->window != plain.window) ||
            plain.period_s < 4 * search->evidence->blur_s) {
            continue;
        }
        if (plain.window == WINDOW_SLIDING) {
            keep(search, index, &replay, fit_value(&replay, plain), 0);
        } else if (plain.window == WINDOW_FIXED) {
            keep(search, index, &replay, fit_phase(&replay, plain), PHASE_COST);
        } else if (plain.period_s == 60 || meter.key != LIMIT_RPM) { /* or a burst says the same */
            search_buckets(search, index, &replay, plain);
        }
    }
    if (meter.key == LIMIT_RPM && !like) {
        struct hypothesis anchored = {meter, WINDOW_FIXED, .period_s = 60, .is_anchored = true};
        keep(search, index, &replay, fit_phase(&replay, anchored), PHASE_COST + 1);
    }
    for (size_t i = 0; meter.key == LIMIT_RPM && !like && i < 2; i++) {
        struct hypothesis estimate = {meter, WINDOW_SLIDING, .period_s = PERIODS_S[i],
                                      .is_estimated = true};
        keep(search, index, &replay, fit_phase(&replay, estimate), PHASE_COST + ODDITY_COST);
    }
    if (meter.key == LIMIT_RPM && !meter.count_failed) {
        keep(search, index, &replay,
             fit_ramp(&replay, (struct hypothesis){meter, WINDOW_SLIDING, .period_s = 60}),
             RAMP_COST);
    }
    replay_free(&replay);
    return true;
}

static int by_cost(const void *a, const void *b) {
    double gap = ((const struct fitted *)a)->score.cost - ((const struct fitted *)b)->score.cost;
    return (gap > 0) - (gap < 0);
}

void families_sort(struct families *families) {
    qsort(families->best, families->count, sizeof *families->best, by_cost);
}

void search_families(const struct evidence *evidence, const struct hypothesis *like,
                     const struct parallel *parallel, struct families *families) {
    struct search *search = allocate(1, sizeof *search);
    search->evidence = evidence;
    search->like = like;
    size_t meters = meters_of(evidence, true, search->meters);
    struct error never_set;
    parallel_for(parallel, meters, search_meter, search, &never_set);
    families->count = 0;
    for (size_t i = 0; i < meters; i++) {
        memcpy(families->best + families->count, search->found[i],
               search->counts[i] * sizeof(struct fitted));
        families->count += search->counts[i];
    }
    families_sort(families);
    free(search);
}
