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

static bool improve(struct hypothesis *best, struct hypothesis other) {
    bool is_better = other.cost < best->cost - 1e-6;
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
static struct hypothesis refine_value(struct replay *replay, struct hypothesis best, double least) {
    static const double STEPS[] = {0.06, 0.025, 0.01, 0.004, 0.0015, 0.0005};
    bool moved = true;
    for (int round = 0; moved && round < 6; round++) {
        moved = false;
        for (size_t i = 0; i < 2 * COUNT_OF(STEPS); i++) {
            struct hypothesis next = best;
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
static struct hypothesis fit_value(struct replay *replay, struct hypothesis hypothesis) {
    double floor = served_floor(replay, hypothesis);
    struct hypothesis best = judged(replay, tightest(replay, hypothesis));
    if (floor > 0) {
        hypothesis.value = floor;
        improve(&best, judged(replay, hypothesis));
    }
    return refine_value(replay, best, floor);
}

static struct hypothesis fit_phase(struct replay *replay, struct hypothesis hypothesis) {
    double period_s = hypothesis.period_s;
    double step_s = fmin(0.5, period_s / 10);
    struct hypothesis best = {.cost = INFINITY};
    for (int step = 0; step < (int)lround(period_s / step_s); step++) {
        hypothesis.phase_s = step * step_s;
        improve(&best, judged(replay, tightest(replay, hypothesis)));
    }
    double centre_s = best.phase_s;
    for (int step = -5; step <= 5; step++) {
        hypothesis.phase_s = fmod(centre_s + period_s + step * step_s / 5, period_s);
        improve(&best, judged(replay, tightest(replay, hypothesis)));
    }
    return fit_value(replay, best);
}

/* For each burst, the rate is the least that serves the log, so this is a search along one line. */
static struct hypothesis fit_burst(struct replay *replay, struct hypothesis hypothesis) {
    double minute = tightest(replay, hypothesis).value;
    struct hypothesis best = {.cost = INFINITY};
    for (int64_t burst = 1; (double)burst < 1.5 * minute; burst += 1 + burst / 8) {
        hypothesis.burst = (double)burst;
        improve(&best, judged(replay, tightest(replay, hypothesis)));
    }
    best = refine_value(replay, best, 0);
    for (int64_t step = (int64_t)best.burst / 10 + 1; step > 0; step /= 2) {
        double centre = best.burst;
        for (int side = -1; side <= 1 && (double)step > centre / 40; side += 2) {
            hypothesis.burst = fmax(1, centre + (double)(side * step));
            improve(&best, fit_value(replay, hypothesis));
        }
    }
    return best;
}

/* The last value on one side of the best that costs about the same, in growing steps. */
static double far_value(struct replay *replay, const struct hypothesis *best, double direction) {
    struct hypothesis next = *best;
    double value = next.value;
    for (int step = 0; step < 24; step++) {
        next.value = best->value * pow(1 + 0.0004 * pow(1.4, step), direction);
        if (judged(replay, next).cost > best->cost + AS_GOOD) {
            break;
        }
        value = next.value;
    }
    return value;
}

/* Sets `low` and `high`, and moves the value to the roundest between them.
 * Providers choose round limits, so the roundest value that fits as well is the likeliest. */
static struct hypothesis fit_rounded(struct replay *replay, struct hypothesis best) {
    double low = fmax(far_value(replay, &best, -1), served_floor(replay, best));
    double high = far_value(replay, &best, 1);
    struct hypothesis next = best;
    struct hypothesis found = best;
    for (int digits = (int)log10(best.value); digits >= 0; digits--) {
        double unit = pow(10, digits);
        double units = best.value / unit;
        next.value = unit * floor(units);
        found = judged(replay, next);
        next.value = unit * ceil(units);
        improve(&found, judged(replay, next));
        if (found.cost <= best.cost + AS_GOOD && fabs(found.value / best.value - 1) < SMALL_MOVE) {
            break;
        }
    }
    /* A fixed window that refused was full, so what it served is also about its limit. */
    low = best.window == WINDOW_FIXED ? served_floor(replay, best) : low;
    found.low = fmin(low, found.value);
    found.high = fmax(high, found.value);
    if (best.window == WINDOW_SLIDING && replay->meter.count_failed) {
        found.high += score_doubt(replay, &best) * 60 / best.period_s;
    }
    /* The true limit is often round, and can fit far better than any value that was searched. */
    found.cost = fmin(found.cost, best.cost);
    return found;
}

/* How many more a bucket would have served than the log did, deciding for itself. */
static double surplus_of(const struct evidence *evidence, const struct hypothesis *bucket,
                         const bool *at_limit) {
    double level = hypothesis_size(bucket);
    double surplus = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        level += i ? bucket->value / 60 * (evidence->time_s[i] - evidence->time_s[i - 1]) : 0;
        level = fmin(level, hypothesis_size(bucket));
        surplus += (level >= 1) - !(is_refused(evidence->requests[i]) && at_limit[i]);
        level = fmax(0, level - 1);
    }
    return surplus;
}

/* For a bucket that counts failures.
 * Where refusals drain a bucket too, a request is served only after a long enough gap, and a
 * blurred clock hides the gaps: the score then favours too high a rate. The count of those served
 * does not suffer, so the rate is the one at which the bucket, deciding for itself, serves as many.
 */
static struct hypothesis fit_calibrated(const struct evidence *evidence, struct hypothesis best) {
    bool *at_limit = requests_at_limit(evidence, &best);
    struct hypothesis next = best;
    double low = next.value / 4;
    double high = next.value * 4;
    while (high > low * 1.001) {
        next.value = sqrt(low * high);
        *(surplus_of(evidence, &next, at_limit) < 0 ? &low : &high) = next.value;
    }
    free(at_limit);
    if (fabs(next.value / best.value - 1) > SMALL_MOVE) {
        best.low = fmin(best.low, (1 - CALIBRATION_ERROR) * next.value);
        best.high = fmax(best.high, (1 + CALIBRATION_ERROR) * next.value);
        best.value = round(next.value);
    }
    return best;
}

/* The score follows the log's outcomes. Left to decide for itself, the simulator's own limiter must
 * also refuse about as many, or the twin would tell another story. */
static bool fit_holds_up(const struct replay *replay, const struct hypothesis *found) {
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
    bool *at_limit = requests_at_limit(evidence, found);
    double logged = 0;
    double replayed = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct log_request *request = evidence->requests[i];
        bool is_own = is_refused(request) && at_limit[i];
        limiter_advance(&limiter, request->time_us);
        bool refuses = replay->amount[i] > (double)limiter_remaining(&limiter);
        if (found->meter.count_failed || (!refuses && (is_own || request->cause == CAUSE_OK))) {
            limiter_take(&limiter, llround(replay->amount[i]));
        }
        logged += is_own;
        replayed += refuses && (is_own || request->cause == CAUSE_OK);
    }
    limiter_free(&limiter);
    free(at_limit);
    return found->growth > 0 || found->starts_empty ||
           fabs(replayed - logged) < REPLAY_SLACK * logged + REPLAY_SLACK_COUNT;
}

static struct hypothesis fit_ramp(struct replay *replay) {
    static const double GROWTHS[] = {1.1, 1.25, 1.5, 2, 3};
    size_t first = replay->evidence->first_refusal;
    struct hypothesis ramp = {replay->meter, WINDOW_SLIDING, .period_s = 60};
    replay_run(replay, &ramp, false);
    ramp.value = fmax(1, -replay->room[first] - 1); /* what had been served by the first refusal */
    struct hypothesis best = {.cost = INFINITY};
    for (size_t i = 0; i < COUNT_OF(GROWTHS); i++) {
        ramp.growth = GROWTHS[i];
        improve(&best, refine_value(replay, judged(replay, ramp), 0));
    }
    return best;
}

/* What it costs to state a rarer kind of limiter, so that it wins only on evidence. */
enum { SLICE_COST = 5, BURST_COST = 7, PHASE_COST = 3, RAMP_COST = 8, ODDITY_COST = 5 };
enum { ESTIMATE_COST = PHASE_COST + ODDITY_COST };

#define AMID_S 10 /* a log whose first refusal is so early may begin amid the trouble */

static bool counts_alike(const struct evidence *evidence, struct meter a, struct meter b) {
    bool alike = true;
    for (size_t i = 0; alike && i < evidence->count; i++) {
        alike = meter_amount(a, evidence->requests[i]) == meter_amount(b, evidence->requests[i]);
    }
    return alike;
}

size_t meters_of(const struct evidence *evidence, bool as_named, struct meter meters[MOST_METERS]) {
    size_t named[LOG_METER_COUNT] = {0};
    size_t refusals = 0;
    bool has_tokens = false;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct log_request *request = evidence->requests[i];
        has_tokens |= request->input_tokens > 0 || request->output_tokens > 0;
        if (evidence->role[i] == SCORED && is_refused(request)) {
            refusals++;
            named[LOG_REQUESTS] += request->refused_by == LIMIT_RPM;
            named[LOG_TOKENS] +=
                request->refused_by >= LIMIT_TPM && request->refused_by <= LIMIT_OTPM;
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
        size_t named_other =
            all[i].key == LIMIT_RPM ? named[LOG_TOKENS] * has_tokens : named[LOG_REQUESTS];
        if (is_new && !(as_named && 2 * named_other > refusals)) {
            meters[kept++] = all[i];
        }
    }
    return kept;
}

/* The search among the limiters that count by one meter. */
struct meter_search {
    const struct evidence *evidence;
    const struct hypothesis *like;
    struct meter meter;
    struct replay replay;
    struct hypothesis found[FAMILIES_A_METER];
    size_t count;
};

static void keep(struct meter_search *search, struct hypothesis best, double cost) {
    if (!isfinite(best.cost)) {
        return;
    }
    best = fit_rounded(&search->replay, best);
    if (best.window == WINDOW_BUCKET && best.meter.count_failed) {
        best = fit_calibrated(search->evidence, best);
    }
    if (fit_holds_up(&search->replay, &best)) {
        best.cost += cost + (best.meter.key > LIMIT_TPM ? ODDITY_COST : 0) +
                     (best.period_s < 60 ? SLICE_COST : 0) - score_hints(&search->replay, &best);
        search->found[search->count++] = best;
    }
}

static void search_buckets(struct meter_search *search, struct hypothesis plain) {
    const double *time_s = search->evidence->time_s;
    keep(search, fit_value(&search->replay, plain), 0);
    if (plain.period_s == 60 && time_s[search->evidence->first_refusal] < time_s[0] + AMID_S) {
        struct hypothesis amid = plain;
        amid.starts_empty = true;
        keep(search, fit_value(&search->replay, amid), ODDITY_COST);
    }
    if (plain.meter.key == LIMIT_RPM) {
        keep(search, fit_burst(&search->replay, plain), BURST_COST);
    }
}

static bool search_meter(void *searches, size_t index, struct error *error) {
    static const double PERIODS_S[] = {60, 10, 1};
    (void)error;
    struct meter_search *search = (struct meter_search *)searches + index;
    struct meter meter = search->meter;
    struct replay *replay = &search->replay;
    *replay = replay_open(search->evidence, meter);
    for (size_t i = 0; replay->mean_amount > 0 && i < COUNT_OF(PERIODS_S) * WINDOW_COUNT; i++) {
        struct hypothesis plain = {meter, i % WINDOW_COUNT,
                                   .period_s = PERIODS_S[i / WINDOW_COUNT]};
        if ((search->like && search->like->window != plain.window) ||
            plain.period_s < 4 * search->evidence->blur_s) {
            continue;
        }
        if (plain.window == WINDOW_SLIDING) {
            keep(search, fit_value(replay, plain), 0);
        } else if (plain.window == WINDOW_FIXED) {
            keep(search, fit_phase(replay, plain), PHASE_COST);
        } else if (plain.period_s == 60 || meter.key != LIMIT_RPM) { /* or a burst says the same */
            search_buckets(search, plain);
        }
    }
    /* How gateways count requests, each with what it costs to state. */
    const struct hypothesis gateways[] = {
        {meter, WINDOW_FIXED, .period_s = 60, .is_anchored = true, .cost = PHASE_COST + 1},
        {meter, WINDOW_SLIDING, .period_s = 60, .is_estimated = true, .cost = ESTIMATE_COST},
        {meter, WINDOW_SLIDING, .period_s = 10, .is_estimated = true, .cost = ESTIMATE_COST}};
    for (size_t i = 0; meter.key == LIMIT_RPM && !search->like && i < COUNT_OF(gateways); i++) {
        keep(search, fit_phase(replay, gateways[i]), gateways[i].cost);
    }
    if (meter.key == LIMIT_RPM && !meter.count_failed) {
        keep(search, fit_ramp(replay), RAMP_COST);
    }
    replay_free(replay);
    return true;
}

static int by_cost(const void *a, const void *b) {
    double gap = ((const struct hypothesis *)a)->cost - ((const struct hypothesis *)b)->cost;
    return (gap > 0) - (gap < 0);
}

void families_sort(struct families *families) {
    qsort(families->best, families->count, sizeof *families->best, by_cost);
}

void search_families(const struct evidence *evidence, const struct hypothesis *like,
                     const struct parallel *parallel, struct families *families) {
    struct meter meters[MOST_METERS];
    size_t count = meters_of(evidence, true, meters);
    struct meter_search searches[MOST_METERS];
    for (size_t i = 0; i < count; i++) {
        searches[i] = (struct meter_search){evidence, like, meters[i]};
    }
    parallel_for(parallel, count, search_meter, searches, &(struct error){0});
    families->count = 0;
    for (const struct meter_search *search = searches; search < searches + count; search++) {
        memcpy(families->best + families->count, search->found,
               search->count * sizeof *search->found);
        families->count += search->count;
    }
    families_sort(families);
}
