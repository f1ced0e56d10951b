#include "commands/explain/fit.h"

#include "common/heap.h"
#include "common/memory.h"
#include "common/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Rate headers say how much room the provider itself saw, request by request. The limiter whose own
 * room follows them is the provider's, even if it never refused anything. */

enum { LEAST_HEADERS = 10 };

/* In shares of the limiter's size. One miss counts for at most the first. A limiter follows the
 * headers if its mean miss is under the second, and does so as well as the best within the last
 * two. */
#define LARGEST_MISS 0.1
#define CLOSE_MISS 0.012
#define SAME_MISS 0.0003
#define SAME_MISS_RATIO 1.5

static bool has_header(const struct evidence *evidence, size_t i, enum log_meter kind) {
    return evidence->requests[i]->cause == CAUSE_OK && evidence->requests[i]->remaining[kind] >= 0;
}

/* The limit that the log's replies state most recently, or NaN. */
static double stated_limit(const struct evidence *evidence, enum log_meter kind) {
    for (size_t i = evidence->count; i-- > 0;) {
        if (evidence->requests[i]->limit[kind] > 0) {
            return evidence->requests[i]->limit[kind];
        }
    }
    return NAN;
}

static double mean_miss(struct replay *replay, const struct hypothesis *hypothesis) {
    enum log_meter kind = meter_kind(replay->meter);
    const struct evidence *evidence = replay->evidence;
    replay_run(replay, hypothesis, false);
    double size = hypothesis->burst > 0 ? hypothesis->burst : hypothesis->value;
    double misses = 0;
    double count = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        if (has_header(evidence, i, kind) && !isnan(replay->room[i])) {
            double miss = floor(replay->room[i] + 1e-6) - evidence->requests[i]->remaining[kind];
            misses += fmin(LARGEST_MISS, fabs(miss) / size);
            count++;
        }
    }
    return count >= LEAST_HEADERS ? misses / count : INFINITY;
}

static struct hypothesis follow(struct replay *replay, struct hypothesis best) {
    best.low = best.high = best.value;
    best.cost = mean_miss(replay, &best);
    /* The phase: each second of a minute, then each tenth within a second of the best. */
    for (int pass = 0; best.window == WINDOW_FIXED && pass < 2; pass++) {
        double from_s = pass ? best.phase_s + 59 : 0;
        for (int step = 0; step < (pass ? 21 : 60); step++) {
            struct hypothesis next = best;
            next.phase_s = fmod(from_s + step * (pass ? 0.1 : 1), 60);
            next.cost = mean_miss(replay, &next);
            best = next.cost < best.cost ? next : best;
        }
    }
    return best;
}

/* A limiter that was ever idle has shown its whole size. */
static double shown_limit(const struct replay *replay, enum log_meter kind) {
    double most = NAN;
    for (size_t i = 0; i < replay->evidence->count; i++) {
        if (has_header(replay->evidence, i, kind)) {
            most = fmax(most, replay->evidence->requests[i]->remaining[kind] + replay->amount[i]);
        }
    }
    return most;
}

/* A bucket of requests can hold less than a minute's worth. The log shows that only if some pause
 * would have refilled a larger one past the most that was ever shown. */
static bool shows_burst(const struct evidence *evidence, double rpm, double shown) {
    for (size_t i = 1; shown <= rpm / 2 && i < evidence->count; i++) {
        double refill = rpm / 60 * (evidence->time_s[i] - evidence->time_s[i - 1]);
        double left = fmax(0, evidence->requests[i - 1]->remaining[LOG_REQUESTS]);
        if (has_header(evidence, i, LOG_REQUESTS) && left + refill >= shown + 1) {
            return true;
        }
    }
    return false;
}

/* The limiters that follow the headers, with the mean miss as their cost; none if the log has no
 * such headers, or if they move in a way that its own requests do not explain. */
static void follow_headers(const struct evidence *evidence, enum log_meter kind,
                           struct families *families) {
    struct meter meters[MOST_METERS];
    size_t count = meters_of(evidence, false, meters);
    double stated = stated_limit(evidence, kind);
    struct hypothesis *all = families->best;
    families->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct replay replay = replay_open(evidence, meters[i]);
        double shown = shown_limit(&replay, kind);
        bool can_follow = meter_kind(meters[i]) == kind && shown > 0;
        for (enum window window = 0; can_follow && window < WINDOW_COUNT; window++) {
            struct hypothesis hypothesis = {meters[i], window, isnan(stated) ? shown : stated, 60};
            if (window == WINDOW_BUCKET && kind == LOG_REQUESTS &&
                shows_burst(evidence, stated, shown)) {
                hypothesis.burst = shown;
            }
            all[families->count++] = follow(&replay, hypothesis);
        }
        replay_free(&replay);
    }
    families_sort(families);
    while (families->count && !(all[families->count - 1].cost <
                                fmin(CLOSE_MISS, SAME_MISS_RATIO * all->cost + SAME_MISS))) {
        families->count--;
    }
}

/* In nats. Thousands of limiters are tried, so one must beat "no limiter" by the first to be named,
 * and by the second to be certain. Outcomes are not independent, so the gap that rules out a rival
 * grows with the cost itself. `make audit` measures what these trade: being wrong against having
 * to say "cannot tell". */
#define LEAST_GAIN 20.0
#define CERTAIN_GAIN 40.0
#define RIVAL_GAP 14.0
#define RIVAL_SHARE 0.08
#define STATED_BONUS 25.0

/* Two limits within this share of each other are one. */
#define SAME_VALUE 0.03

/* Charges whose deviation is under this share of their mean cannot tell tokens from requests: the
 * first where the two meters cost about the same, and the second at any cost. */
#define ALIKE_IF_CLOSE 0.5
#define ALIKE_ALWAYS 0.05
#define CLOSE_COST_RATIO 1.5
#define CLOSE_COST_GAP (3 * RIVAL_GAP)

static bool is_near(double value, double other) {
    return fabs(value / other - 1) <= SAME_VALUE;
}

static bool says_the_same(const struct hypothesis *a, const struct hypothesis *b) {
    return a->meter.key == b->meter.key && a->window == b->window && is_near(a->value, b->value) &&
           (a->growth > 0) == (b->growth > 0) &&
           (a->period_s == b->period_s || a->window == WINDOW_BUCKET);
}

static void add_rivals(struct found_limit *found, const struct families *families,
                       double most_cost) {
    for (size_t k = 0; k < families->count && families->best[k].cost <= most_cost; k++) {
        const struct hypothesis *each = &families->best[k];
        bool is_new = !says_the_same(each, &found->hypothesis);
        for (size_t i = 0; i < found->rival_count; i++) {
            is_new &= !says_the_same(each, &found->rivals[i]);
        }
        if (is_new && found->rival_count < MOST_RIVALS) {
            found->rivals[found->rival_count++] = *each;
        }
    }
}

/* Takes the requests at or past the limit's edge out of the scoring: their outcome says nothing of
 * any other limit. */
static void set_aside(struct evidence *evidence, const struct hypothesis *limit) {
    bool *at_limit = requests_at_limit(evidence, limit);
    for (size_t i = 0; i < evidence->count; i++) {
        evidence->role[i] = at_limit[i] ? UNSCORED : evidence->role[i];
    }
    free(at_limit);
}

static size_t count_scored(const struct evidence *evidence, bool refused) {
    size_t count = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        count += evidence->role[i] == SCORED && is_refused(evidence->requests[i]) == refused;
    }
    return count;
}

static int significant_digits(double value) {
    int digits = 0;
    for (int64_t rest = llround(value); rest > 0; rest /= 10) {
        digits += digits > 0 || rest % 10;
    }
    return digits;
}

struct fitting {
    struct evidence evidence;
    const struct parallel *parallel;
    struct families families;
    struct fit fit;
};

/* Where all requests are charged about the same, a limit on tokens and one on requests refuse the
 * same ones, and what sets their costs apart is only rounding. Unless refusals count, that is,
 * which shows under any window but a fixed one. */
static void add_twin_meters(const struct evidence *evidence, const struct families *families,
                            struct found_limit *found) {
    const struct hypothesis *best = &found->hypothesis;
    for (size_t k = 0; k < families->count && !found->rival_count && !best->is_stated; k++) {
        const struct hypothesis *each = &families->best[k];
        struct meter tokens = best->meter.key == LIMIT_RPM ? each->meter : best->meter;
        if (meter_kind(each->meter) == meter_kind(best->meter) || each->window != best->window ||
            (best->meter.count_failed && best->window != WINDOW_FIXED)) {
            continue;
        }
        struct sample amounts = {0};
        for (size_t i = 0; i < evidence->count; i++) {
            sample_add(&amounts, meter_amount(tokens, evidence->requests[i]));
        }
        double variation = sqrt(amounts.squares / (double)amounts.count) / amounts.mean;
        bool is_close = each->cost < CLOSE_COST_RATIO * fmax(0, best->cost) + CLOSE_COST_GAP;
        if (variation < (is_close ? ALIKE_IF_CLOSE : ALIKE_ALWAYS)) {
            found->rivals[found->rival_count++] = *each;
        }
    }
}

static bool never_recovers(const struct evidence *evidence) {
    size_t i = evidence->count;
    while (i > 0 && evidence->requests[i - 1]->cause != CAUSE_OK) {
        i--;
    }
    return i < evidence->count && evidence->time_s[evidence->count - 1] - evidence->time_s[i] > 60;
}

static bool infer(struct fitting *fitting, const struct hypothesis *like,
                  struct found_limit *found) {
    struct families *families = &fitting->families;
    if (count_scored(&fitting->evidence, true) < LEAST_REFUSALS ||
        count_scored(&fitting->evidence, false) < LEAST_REFUSALS) {
        return false;
    }
    search_families(&fitting->evidence, like, fitting->parallel, families);
    if (!families->count) {
        return false;
    }
    double gain = score_without_limit(&fitting->evidence) - families->best->cost;
    const struct hypothesis *end = families->best + families->count;
    for (struct hypothesis *each = families->best; each < end; each++) {
        double stated = fitting->fit.stated[meter_kind(each->meter)];
        if (each->growth == 0 && is_near(each->value, stated)) {
            each->cost -= STATED_BONUS;
            each->is_stated = true;
            each->value = each->low = each->high = stated;
        }
        /* Only enough to choose between 400,000 tokens and 98 requests of one size. */
        each->cost += significant_digits(each->value) / 2.0;
    }
    families_sort(families);
    *found = (struct found_limit){*families->best};
    const struct hypothesis *best = &found->hypothesis;
    add_rivals(found, families, best->cost + RIVAL_GAP + RIVAL_SHARE * fmax(0, best->cost));
    add_twin_meters(&fitting->evidence, families, found);
    for (const struct hypothesis *each = families->best; each < end; each++) {
        found->may_differ_on_failures |= says_the_same(each, best) &&
                                         each->meter.count_failed != best->meter.count_failed &&
                                         each->cost < best->cost + RIVAL_GAP;
    }
    found->is_certain = !found->rival_count && gain > CERTAIN_GAIN &&
                        is_near(best->low, best->value) && is_near(best->high, best->value);
    /* Refusals that never let up look like an outage, but a collapse is the likelier of the two. */
    return gain > (best->is_stated || never_recovers(&fitting->evidence) ? 0 : LEAST_GAIN);
}

static void add_from_headers(struct fitting *fitting, enum log_meter kind) {
    follow_headers(&fitting->evidence, kind, &fitting->families);
    if (!fitting->families.count) {
        return;
    }
    struct found_limit *found = &fitting->fit.limits[fitting->fit.count++];
    *found = (struct found_limit){*fitting->families.best, .is_from_headers = true};
    add_rivals(found, &fitting->families, INFINITY);
    for (size_t i = 0; i < fitting->families.count; i++) {
        found->may_differ_on_failures |=
            fitting->families.best[i].meter.count_failed != found->hypothesis.meter.count_failed;
    }
    found->is_certain = !found->rival_count;
    struct replay replay = replay_open(&fitting->evidence, found->hypothesis.meter);
    found->hypothesis = judged(&replay, found->hypothesis);
    replay_free(&replay);
}

/* Each of two limits blurs the other, so the first is sought again once the second is known. */
static void add_inferred(struct fitting *fitting) {
    struct evidence *evidence = &fitting->evidence;
    struct fit *fit = &fitting->fit;
    struct found_limit *first = &fit->limits[fit->count];
    struct found_limit *second = first + 1;
    if (!infer(fitting, fit->count ? &fit->limits->hypothesis : NULL, first)) {
        return;
    }
    /* What a limit from the headers leaves can be a slice of it, but not that limit again. */
    const struct hypothesis *inferred = &first->hypothesis;
    for (const struct found_limit *known = fit->limits; known < first; known++) {
        if (known->hypothesis.meter.key == inferred->meter.key && inferred->period_s == 60 &&
            inferred->burst == 0 && inferred->growth == 0) {
            return;
        }
    }
    fit->count++;
    uint8_t *roles = copy_items(evidence->role, evidence->count, 1);
    set_aside(evidence, &first->hypothesis);
    if (infer(fitting, inferred->growth > 0 ? NULL : inferred, second) &&
        second->hypothesis.meter.key != inferred->meter.key) {
        memcpy(evidence->role, roles, evidence->count);
        set_aside(evidence, &second->hypothesis);
        struct found_limit again;
        if (infer(fitting, NULL, &again) &&
            again.hypothesis.meter.key != second->hypothesis.meter.key) {
            *first = again;
        }
        bool agree = first->hypothesis.window == second->hypothesis.window;
        first->is_certain &= agree;
        second->is_certain &= first->is_certain;
        fit->count += agree;
    }
    free(roles);
}

/* A cap on requests in flight: nearly all refusals come at one count, and nearly no answer does. */
static size_t capacity_of(const struct evidence *evidence) {
    enum { MOST_IN_FLIGHT = 2000, LEAST_CAPPED = 4 * LEAST_REFUSALS, SERVED = 0, REFUSED = 1 };
    const double nearly_all = 0.8;
    const double refusals_a_leak = 5; /* at the cap, for each answer that slips through it */
    const double answers_a_leak = 10; /* in the whole log, likewise */
    double at[MOST_IN_FLIGHT + 1][2] = {0};
    double all[2] = {0};
    struct heap ends = {0};
    for (size_t i = 0; i < evidence->count; i++) {
        const struct log_request *request = evidence->requests[i];
        while (ends.count && heap_first(&ends)->key <= request->time_us) {
            heap_pop(&ends);
        }
        if (evidence->role[i] != UNSCORED) {
            at[smaller(MOST_IN_FLIGHT, (int64_t)ends.count)][is_refused(request)]++;
            all[is_refused(request)]++;
        }
        if (request->cause == CAUSE_OK) {
            heap_push(&ends, request->time_us + request->duration_us, NULL);
        }
    }
    heap_free(&ends);
    double leaks = 0;
    double capped = 0;
    size_t count = MOST_IN_FLIGHT + 1;
    while (count > 1 && capped < nearly_all * all[REFUSED]) {
        leaks += at[--count][SERVED];
        capped += at[count][REFUSED];
    }
    bool is_cap = all[REFUSED] >= LEAST_CAPPED && capped >= nearly_all * all[REFUSED] &&
                  at[count][REFUSED] > all[REFUSED] / 2;
    bool is_tight = leaks < capped / refusals_a_leak && leaks < all[SERVED] / answers_a_leak;
    return is_cap && is_tight ? count : 0;
}

static struct fit fit_scope(const struct log *log, struct log_scope scope, struct log_scope focus,
                            const double believed[LOG_METER_COUNT],
                            const struct parallel *parallel) {
    struct fitting *fitting = &(struct fitting){evidence_gather(log, scope, focus), parallel,
                                                .fit = {scope, .cost = INFINITY}};
    struct fit *fit = &fitting->fit;
    fit->from_us = fitting->evidence.requests[0]->time_us;
    for (enum log_meter kind = 0; kind < LOG_METER_COUNT; kind++) {
        double stated = stated_limit(&fitting->evidence, kind);
        fit->stated[kind] = isnan(stated) ? believed[kind] : stated;
        add_from_headers(fitting, kind);
    }
    for (size_t i = 0; i < fit->count; i++) {
        set_aside(&fitting->evidence, &fit->limits[i].hypothesis);
    }
    fit->capacity = capacity_of(&fitting->evidence);
    if (!fit->capacity) {
        add_inferred(fitting);
    }
    for (const struct found_limit *each = fit->limits; each < fit->limits + fit->count; each++) {
        fit->cost = fmin(fit->cost, each->is_from_headers ? -INFINITY : each->hypothesis.cost);
    }
    evidence_free(&fitting->evidence);
    return *fit;
}

/* The model with the most refusals, and the key with the most of that model's. */
static struct log_scope worst_hit(const struct log *log) {
    struct log_scope worst = {-1, -1};
    for (int pass = 0; pass < 2; pass++) {
        size_t *refusals = allocate((size_t)UINT16_MAX + 1, sizeof *refusals);
        int most = 0;
        for (const struct log_request *each = log->requests; each < log->requests + log->count;
             each++) {
            int place = pass ? each->key : each->model;
            /* A request counts for a little, so that a log with no refusal has a busiest one. */
            refusals[place] += in_scope(worst, each) * (1 + is_refused(each) * log->count);
            most = refusals[place] > refusals[most] ? place : most;
        }
        *(pass ? &worst.key : &worst.model) = most;
        free(refusals);
    }
    return worst;
}

/* Limits may be for each model, each key, or all at once. The scope that best explains the requests
 * that were hit hardest is the one. */
struct fit fit_limits(const struct log *log, const double believed[LOG_METER_COUNT],
                      const struct parallel *parallel) {
    struct log_scope worst = worst_hit(log);
    struct log_scope best = {-1, -1};
    const struct log_scope scopes[] = {best, {worst.model, -1}, {-1, worst.key}, worst};
    const bool apply[] = {true, log->models.count > 1, log->key_count > 1,
                          log->models.count > 1 && log->key_count > 1};
    struct evidence hit = evidence_gather(log, worst, worst);
    bool is_dead = !count_scored(&hit, false) && count_scored(&hit, true) >= LEAST_REFUSALS;
    evidence_free(&hit);
    if (is_dead) {
        return fit_scope(log, worst, worst, believed, parallel);
    }
    double least_cost = INFINITY;
    for (size_t i = 0; (apply[1] || apply[2]) && i < COUNT_OF(scopes); i++) {
        double cost =
            apply[i] ? fit_scope(log, scopes[i], worst, believed, parallel).cost : INFINITY;
        if (cost < least_cost - 1) { /* a nat, so that a tie goes to the wider scope */
            least_cost = cost;
            best = scopes[i];
        }
    }
    return fit_scope(log, best, best, believed, parallel);
}
