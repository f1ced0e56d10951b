/* For each family of limiters (what it counts, and under which window), the member that fits best.
 *
 * A limiter never serves more than its limit, so the least limit that has room for all that was
 * served is close to the true one. The search starts there, and moves to the least cost. */
#include "commands/explain/fit.h"

#include "common/memory.h"
#include "mockserver/model/limiter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Values within so much of the least cost are not told apart. */
#define AS_GOOD 3.0

/* Rounding may move a value by less than this share, and calibration only by more. */
#define SMALL_MOVE 0.02
#define CALIBRATION_ERROR 0.05

/* The simulator's limiter may miss the log's count of refusals by this share, and a few more. */
#define REPLAY_SLACK 0.4
#define REPLAY_SLACK_COUNT 10

static struct fitted judged(struct replay *replay, struct hypothesis hypothesis) {
    replay_run(replay, &hypothesis, false);
    return (struct fitted){hypothesis, score_outcomes(replay, &hypothesis)};
}

static bool improve(struct fitted *best, struct fitted other) {
    bool is_better = other.score.cost < best->score.cost - 1e-6;
    *best = is_better ? other : *best;
    return is_better;
}

static double deepest_debt(struct replay *replay, const struct hypothesis *hypothesis) {
    replay_run(replay, hypothesis, false);
    double debt = -INFINITY;
    for (size_t i = 0; i < replay->evidence->count; i++) {
        if (replay->evidence->requests[i]->cause == CAUSE_OK && -replay->room[i] > debt) {
            debt = -replay->room[i];
        }
    }
    return debt;
}

/* With the least value that leaves room for all that was served, give or take the clock's blur. */
static struct hypothesis tightest(struct replay *replay, struct hypothesis hypothesis) {
    const struct evidence *evidence = replay->evidence;
    if (hypothesis.window != WINDOW_BUCKET) {
        hypothesis.value = 0;
        hypothesis.value = fmax(1, deepest_debt(replay, &hypothesis) * 60 / hypothesis.period_s);
        return hypothesis;
    }
    double span_s = evidence->time_s[evidence->count - 1] - evidence->time_s[0];
    double low = fmax(1, replay->charged[evidence->count] * 60 / (span_s + 60) / 1000);
    double high = fmax(low, replay->charged[evidence->count]) * 60;
    while (high > low * 1.0005) {
        hypothesis.value = sqrt(low * high);
        bool fits =
            deepest_debt(replay, &hypothesis) <= hypothesis.value / 60 * 2 * evidence->blur_s;
        *(fits ? &high : &low) = hypothesis.value;
    }
    hypothesis.value = high;
    return hypothesis;
}

double least_limit(const struct evidence *evidence, struct meter meter) {
    struct replay replay = replay_open(evidence, meter);
    double least =
        tightest(&replay, (struct hypothesis){meter, WINDOW_BUCKET, .period_s = 60}).value;
    for (int phase_s = 0; phase_s < 60; phase_s++) {
        struct hypothesis fixed = {meter, WINDOW_FIXED, .period_s = 60, .phase_s = phase_s};
        least = fmin(least, tightest(&replay, fixed).value);
    }
    replay_free(&replay);
    return least;
}

/* The cost falls off a cliff at the right value, so steps of every size are tried. */
static struct fitted refine_value(struct replay *replay, struct fitted best, double least) {
    static const double STEPS[] = {0.06, 0.025, 0.01, 0.004, 0.0015, 0.0005};
    bool moved = true;
    for (int round = 0; moved && round < 6; round++) {
        moved = false;
        for (size_t i = 0; i < 2 * COUNT_OF(STEPS); i++) {
            struct hypothesis next = best.hypothesis;
            next.value *= 1 + (i % 2 ? STEPS[i / 2] : -STEPS[i / 2]);
            moved |= next.value >= least && improve(&best, judged(replay, next));
        }
    }
    return best;
}

/* What a window served is a hard floor, which the score is not: its edge forgives a limit that is a
 * little too low. A sliding window is shortened by the blur, so that the floor is sure. */
static double served_floor(const struct replay *replay, struct hypothesis hypothesis) {
    if (hypothesis.window == WINDOW_BUCKET || hypothesis.is_estimated || hypothesis.growth > 0) {
        return 0;
    }
    double period_s = hypothesis.period_s;
    hypothesis.meter.count_failed = false;
    hypothesis.period_s -= hypothesis.window == WINDOW_SLIDING ? 2.5 * replay->evidence->blur_s : 0;
    struct replay served = replay_open(replay->evidence, hypothesis.meter);
    double floor = tightest(&served, hypothesis).value * hypothesis.period_s / period_s;
    replay_free(&served);
    return floor;
}

/* Each finds the value, and the last three one more number: the phase, the burst or the growth. */
static struct fitted fit_value(struct replay *replay, struct hypothesis hypothesis) {
    double floor = served_floor(replay, hypothesis);
    struct fitted best = judged(replay, tightest(replay, hypothesis));
    if (floor > 0) {
        hypothesis.value = floor;
        improve(&best, judged(replay, hypothesis));
    }
    return refine_value(replay, best, floor);
}

static struct fitted fit_phase(struct replay *replay, struct hypothesis hypothesis) {
    double period_s = hypothesis.period_s;
    double step_s = fmin(0.5, period_s / 10);
    struct fitted best = {.score.cost = INFINITY};
    for (int step = 0; step < (int)lround(period_s / step_s); step++) {
        hypothesis.phase_s = step * step_s;
        improve(&best, judged(replay, tightest(replay, hypothesis)));
    }
    double centre_s = best.hypothesis.phase_s;
    for (int step = -5; step <= 5; step++) {
        hypothesis.phase_s = fmod(centre_s + period_s + step * step_s / 5, period_s);
        improve(&best, judged(replay, tightest(replay, hypothesis)));
    }
    return fit_value(replay, best.hypothesis);
}

/* For each burst, the rate is the least that serves the log, so this is a search along one line. */
static struct fitted fit_burst(struct replay *replay, struct hypothesis hypothesis) {
    double minute = tightest(replay, hypothesis).value;
    struct fitted best = {.score.cost = INFINITY};
    for (int64_t burst = 1; (double)burst < 1.5 * minute; burst += 1 + burst / 8) {
        hypothesis.burst = (double)burst;
        improve(&best, judged(replay, tightest(replay, hypothesis)));
    }
    best = refine_value(replay, best, 0);
    for (int64_t step = (int64_t)best.hypothesis.burst / 10 + 1; step > 0; step /= 2) {
        double centre = best.hypothesis.burst;
        for (int side = -1; side <= 1 && (double)step > centre / 40; side += 2) {
            hypothesis.burst = fmax(1, centre + (double)(side * step));
            improve(&best, fit_value(replay, hypothesis));
        }
    }
    return best;
}

/* The last value on one side of the best that costs about the same, in growing steps. */
static double far_value(struct replay *replay, const struct fitted *best, double direction) {
    struct hypothesis next = best->hypothesis;
    double value = next.value;
    for (int step = 0; step < 24; step++) {
        next.value = best->hypothesis.value * pow(1 + 0.0004 * pow(1.4, step), direction);
        if (judged(replay, next).score.cost > best->score.cost + AS_GOOD) {
            break;
        }
        value = next.value;
    }
    return value;
}

/* Sets `low` and `high`, and moves the value to the roundest between them.
 * Providers choose round limits, so the roundest value that fits as well is the likeliest. */
static struct fitted fit_rounded(struct replay *replay, struct fitted best) {
    double low = fmax(far_value(replay, &best, -1), served_floor(replay, best.hypothesis));
    double high = far_value(replay, &best, 1);
    struct hypothesis next = best.hypothesis;
    struct fitted found = best;
    for (int digits = (int)log10(best.hypothesis.value); digits >= 0; digits--) {
        double unit = pow(10, digits);
        double units = best.hypothesis.value / unit;
        next.value = unit * floor(units);
        found = judged(replay, next);
        next.value = unit * ceil(units);
        improve(&found, judged(replay, next));
        if (found.score.cost <= best.score.cost + AS_GOOD &&
            fabs(found.hypothesis.value / best.hypothesis.value - 1) < SMALL_MOVE) {
            break;
        }
    }
    /* A fixed window that refused was full, so what it served is also about its limit. */
    low = best.hypothesis.window == WINDOW_FIXED ? served_floor(replay, best.hypothesis) : low;
    found.low = fmin(low, found.hypothesis.value);
    found.high = fmax(high, found.hypothesis.value);
    if (best.hypothesis.window == WINDOW_SLIDING && replay->meter.count_failed) {
        replay_run(replay, &best.hypothesis, false);
        found.high +=
            score_doubt(replay, &best.hypothesis, best.score) * 60 / best.hypothesis.period_s;
    }
    /* The true limit is often round, and can fit far better than any value that was searched. */
    found.score.cost = fmin(found.score.cost, best.score.cost);
    return found;
}

/* For a bucket that counts failures.
 * Where refusals drain a bucket too, a request is served only after a long enough gap, and a
 * blurred clock hides the gaps: the score then favours too high a rate. The count of those served
 * does not suffer, so the rate is the one at which the bucket, deciding for itself, serves as many.
 */
static struct fitted fit_calibrated(struct replay *replay, struct fitted best) {
    const struct evidence *evidence = replay->evidence;
    bool *is_stray = allocate(evidence->count, sizeof *is_stray);
    replay_run(replay, &best.hypothesis, false);
    for (size_t i = 0; i < evidence->count; i++) {
        is_stray[i] = !is_at_limit(replay, &best.hypothesis, best.score, i);
    }
    struct hypothesis next = best.hypothesis;
    double low = next.value / 4;
    double high = next.value * 4;
    while (high > low * 1.001) {
        next.value = sqrt(low * high);
        *(replay_surplus(replay, &next, is_stray) < 0 ? &low : &high) = next.value;
    }
    free(is_stray);
    if (fabs(next.value / best.hypothesis.value - 1) > SMALL_MOVE) {
        best.low = fmin(best.low, (1 - CALIBRATION_ERROR) * next.value);
        best.high = fmax(best.high, (1 + CALIBRATION_ERROR) * next.value);
        best.hypothesis.value = round(next.value);
    }
    return best;
}

/* For the hypothesis that was replayed last.
 * The score follows the log's outcomes. Left to decide for itself, the simulator's own limiter must
 * also refuse about as many, or the twin would tell another story. */
static bool fit_holds_up(const struct replay *replay, const struct fitted *fitted) {
    const struct hypothesis *found = &fitted->hypothesis;
    const struct evidence *evidence = replay->evidence;
    int64_t share = llround(found->value * found->period_s / 60);
    bool is_bucket = found->window == WINDOW_BUCKET;
    if (share < 1 || found->value > 1e10) {
        return false;
    }
    struct limiter limiter;
    limiter_init(&limiter, found->window, is_bucket ? llround(found->value) : share,
                 is_bucket ? MINUTE_US : llround(found->period_s * 1e6),
                 found->burst > 0 ? llround(found->burst) : share);
    limiter.is_estimated = found->is_estimated;
    limiter.phase_us = llround(found->phase_s * 1e6);
    double logged = 0;
    double replayed = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct log_request *request = evidence->requests[i];
        bool is_own = is_refused(request) && is_at_limit(replay, found, fitted->score, i);
        limiter_advance(&limiter, request->time_us);
        bool refuses = replay->amount[i] > (double)limiter_remaining(&limiter);
        if (found->meter.count_failed || (!refuses && (is_own || request->cause == CAUSE_OK))) {
            limiter_take(&limiter, llround(replay->amount[i]));
        }
        logged += is_own;
        replayed += refuses && (is_own || request->cause == CAUSE_OK);
    }
    limiter_free(&limiter);
    return found->growth > 0 || found->starts_empty ||
           fabs(replayed - logged) < REPLAY_SLACK * logged + REPLAY_SLACK_COUNT;
}

static struct fitted fit_ramp(struct replay *replay, struct hypothesis ramp) {
    static const double GROWTHS[] = {1.1, 1.25, 1.5, 2, 3};
    const struct evidence *evidence = replay->evidence;
    size_t first = first_refusal(evidence);
    ramp.value = 0;
    replay_run(replay, &ramp, false);
    ramp.value = fmax(1, -replay->room[first] - 1); /* what had been served by the first refusal */
    struct fitted best = {.score.cost = INFINITY};
    for (size_t i = 0; i < COUNT_OF(GROWTHS); i++) {
        ramp.growth = GROWTHS[i];
        improve(&best, refine_value(replay, judged(replay, ramp), 0));
    }
    return best;
}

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

struct family_search {
    const struct evidence *evidence;
    const struct hypothesis *like;
    struct meter meters[MOST_METERS];
    struct fitted found[MOST_METERS][FAMILIES_A_METER];
    size_t counts[MOST_METERS];
};

static void keep(struct family_search *search, size_t index, struct replay *replay,
                 struct fitted fitted, double cost) {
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

static void search_buckets(struct family_search *search, size_t index, struct replay *replay,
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
    struct family_search *search = context;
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
    struct family_search *search = allocate(1, sizeof *search);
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
