#include "commands/explain/fit.h"

#include "commands/explain/headers.h"
#include "common/heap.h"
#include "common/memory.h"
#include "common/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In nats. Thousands of limiters are tried, so one must beat "no limiter" by the first to be named,
 * and by the second to be certain. Outcomes are not independent, so the gap that rules out a rival
 * grows with the cost itself. `make audit` measures what these trade: being wrong against having
 * to say "cannot tell". */
#define LEAST_GAIN 20.0
#define CERTAIN_GAIN 40.0
#define RIVAL_GAP 14.0
#define RIVAL_SHARE 0.08
#define STATED_BONUS 25.0

#define SAME_VALUE 0.03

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
    for (const struct fitted *each = families->best;
         each < families->best + families->count && each->score.cost <= most_cost; each++) {
        bool is_new = !says_the_same(&each->hypothesis, &found->fitted.hypothesis);
        for (size_t i = 0; i < found->rival_count; i++) {
            is_new &= !says_the_same(&each->hypothesis, &found->rivals[i]);
        }
        if (is_new && found->rival_count < MOST_RIVALS) {
            found->rivals[found->rival_count++] = each->hypothesis;
        }
    }
}

/* Takes the requests at or past the limit's edge out of the scoring: their outcome says nothing of
 * any other limit. */
static void set_aside(struct evidence *evidence, const struct fitted *fitted) {
    struct replay replay = replay_open(evidence, fitted->hypothesis.meter);
    replay_run(&replay, &fitted->hypothesis, false);
    for (size_t i = 0; i < evidence->count; i++) {
        evidence->role[i] = is_at_limit(&replay, &fitted->hypothesis, fitted->score, i)
                                ? UNSCORED
                                : evidence->role[i];
    }
    replay_free(&replay);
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
    const struct fitted *best = &found->fitted;
    for (const struct fitted *each = families->best;
         !found->rival_count && !best->is_stated && each < families->best + families->count;
         each++) {
        struct meter tokens = best->hypothesis.meter.key == LIMIT_RPM ? each->hypothesis.meter
                                                                      : best->hypothesis.meter;
        if (meter_kind(each->hypothesis.meter) == meter_kind(best->hypothesis.meter) ||
            each->hypothesis.window != best->hypothesis.window ||
            (best->hypothesis.meter.count_failed && best->hypothesis.window != WINDOW_FIXED)) {
            continue;
        }
        struct sample amounts = {0};
        for (size_t i = 0; i < evidence->count; i++) {
            sample_add(&amounts, meter_amount(tokens, evidence->requests[i]));
        }
        double variation = sqrt(amounts.squares / (double)amounts.count) / amounts.mean;
        bool is_close = each->score.cost < 1.5 * fmax(0, best->score.cost) + 3 * RIVAL_GAP;
        if (variation < (is_close ? 0.5 : 0.05)) {
            found->rivals[found->rival_count++] = each->hypothesis;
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
    double gain = score_without_limit(&fitting->evidence) - families->best->score.cost;
    for (struct fitted *each = families->best; each < families->best + families->count; each++) {
        double stated = fitting->fit.stated[meter_kind(each->hypothesis.meter)];
        if (each->hypothesis.growth == 0 && is_near(each->hypothesis.value, stated)) {
            each->score.cost -= STATED_BONUS;
            each->is_stated = true;
            each->hypothesis.value = each->low = each->high = stated;
        }
        /* Only enough to choose between 400,000 tokens and 98 requests of one size. */
        each->score.cost += significant_digits(each->hypothesis.value) / 2.0;
    }
    families_sort(families);
    *found = (struct found_limit){*families->best};
    const struct fitted *best = &found->fitted;
    add_rivals(found, families,
               best->score.cost + RIVAL_GAP + RIVAL_SHARE * fmax(0, best->score.cost));
    add_twin_meters(&fitting->evidence, families, found);
    for (const struct fitted *each = families->best; each < families->best + families->count;
         each++) {
        found->may_differ_on_failures |=
            says_the_same(&each->hypothesis, &best->hypothesis) &&
            each->hypothesis.meter.count_failed != best->hypothesis.meter.count_failed &&
            each->score.cost < best->score.cost + RIVAL_GAP;
    }
    found->is_certain = !found->rival_count && gain > CERTAIN_GAIN &&
                        is_near(best->low, best->hypothesis.value) &&
                        is_near(best->high, best->hypothesis.value);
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
        found->may_differ_on_failures |= fitting->families.best[i].hypothesis.meter.count_failed !=
                                         found->fitted.hypothesis.meter.count_failed;
    }
    found->is_certain = !found->rival_count;
    struct replay replay = replay_open(&fitting->evidence, found->fitted.hypothesis.meter);
    replay_run(&replay, &found->fitted.hypothesis, false);
    found->fitted.score = score_outcomes(&replay, &found->fitted.hypothesis);
    replay_free(&replay);
}

/* Each of two limits blurs the other, so the first is sought again once the second is known. */
static void add_inferred(struct fitting *fitting) {
    struct evidence *evidence = &fitting->evidence;
    struct fit *fit = &fitting->fit;
    struct found_limit *first = &fit->limits[fit->count];
    struct found_limit *second = first + 1;
    if (!infer(fitting, fit->count ? &fit->limits->fitted.hypothesis : NULL, first)) {
        return;
    }
    /* What a limit from the headers leaves can be a slice of it, but not that limit again. */
    const struct hypothesis *inferred = &first->fitted.hypothesis;
    for (const struct found_limit *known = fit->limits; known < first; known++) {
        if (known->fitted.hypothesis.meter.key == inferred->meter.key && inferred->period_s == 60 &&
            inferred->burst == 0 && inferred->growth == 0) {
            return;
        }
    }
    fit->count++;
    uint8_t *roles = memcpy(allocate(evidence->count, 1), evidence->role, evidence->count);
    set_aside(evidence, &first->fitted);
    if (infer(fitting, first->fitted.hypothesis.growth > 0 ? NULL : &first->fitted.hypothesis,
              second) &&
        second->fitted.hypothesis.meter.key != first->fitted.hypothesis.meter.key) {
        memcpy(evidence->role, roles, evidence->count);
        set_aside(evidence, &second->fitted);
        struct found_limit again;
        if (infer(fitting, NULL, &again) &&
            again.fitted.hypothesis.meter.key != second->fitted.hypothesis.meter.key) {
            *first = again;
        }
        bool agree = first->fitted.hypothesis.window == second->fitted.hypothesis.window;
        first->is_certain &= agree;
        second->is_certain &= first->is_certain;
        fit->count += agree;
    }
    free(roles);
}

/* A cap on requests in flight: nearly all refusals come at one count, and nearly no answer does. */
static size_t capacity_of(const struct evidence *evidence) {
    enum { MOST_IN_FLIGHT = 2000 };
    double at[MOST_IN_FLIGHT + 1][2] = {0}; /* served and refused, by the count */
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
    double above[2] = {0};
    size_t count = MOST_IN_FLIGHT + 1;
    while (count > 1 && above[1] < 0.8 * all[1]) {
        count--;
        above[0] += at[count][0];
        above[1] += at[count][1];
    }
    return all[1] >= 4 * LEAST_REFUSALS && above[1] >= 0.8 * all[1] && above[0] < above[1] / 5 &&
                   above[0] < all[0] / 10 && at[count][1] > all[1] / 2
               ? count
               : 0;
}

static struct fit fit_scope(const struct log *log, struct scope scope, struct scope focus,
                            const double believed[LOG_METER_COUNT],
                            const struct parallel *parallel) {
    struct fitting *fitting = allocate(1, sizeof *fitting);
    fitting->evidence = evidence_gather(log, scope, focus);
    fitting->parallel = parallel;
    struct fit *fit = &fitting->fit;
    fit->scope = scope;
    fit->from_us = fitting->evidence.requests[0]->time_us;
    for (enum log_meter kind = 0; kind < LOG_METER_COUNT; kind++) {
        double stated = stated_limit(&fitting->evidence, kind);
        fit->stated[kind] = isnan(stated) ? believed[kind] : stated;
        add_from_headers(fitting, kind);
    }
    for (size_t i = 0; i < fit->count; i++) {
        set_aside(&fitting->evidence, &fit->limits[i].fitted);
    }
    fit->capacity = capacity_of(&fitting->evidence);
    if (!fit->capacity) {
        add_inferred(fitting);
    }
    fit->cost = INFINITY;
    for (size_t i = 0; i < fit->count; i++) {
        fit->cost =
            fmin(fit->cost,
                 fit->limits[i].is_from_headers ? -INFINITY : fit->limits[i].fitted.score.cost);
    }
    struct fit found = *fit;
    evidence_free(&fitting->evidence);
    free(fitting);
    return found;
}

/* The model with the most refusals, and the key with the most of that model's. */
static struct scope worst_hit(const struct log *log) {
    struct scope worst = {-1, -1};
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
    struct scope worst = worst_hit(log);
    struct scope best = {-1, -1};
    const struct scope scopes[] = {best, {worst.model, -1}, {-1, worst.key}, worst};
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
        if (cost < least_cost - 1) {
            least_cost = cost;
            best = scopes[i];
        }
    }
    return fit_scope(log, best, best, believed, parallel);
}

static int by_refusals(const void *a, const void *b) {
    size_t first = ((const struct found_limit *)a)->refusals;
    size_t second = ((const struct found_limit *)b)->refusals;
    return (first < second) - (first > second);
}

static void attribute_once(struct fit *fit, const struct evidence *all, int8_t *refused_by) {
    memset(refused_by, -1, all->count);
    for (size_t k = 0; k < fit->count; k++) {
        struct found_limit *limit = &fit->limits[k];
        struct replay replay = replay_open(all, limit->fitted.hypothesis.meter);
        replay_run(&replay, &limit->fitted.hypothesis, false);
        limit->refusals = 0;
        for (size_t i = 0; i < all->count; i++) {
            if (refused_by[i] < 0 && is_refused(all->requests[i]) &&
                is_at_limit(&replay, &limit->fitted.hypothesis, limit->fitted.score, i)) {
                refused_by[i] = (int8_t)k;
                limit->refusals++;
            }
        }
        replay_free(&replay);
    }
}

void fit_attribute(struct fit *fit, const struct log *log, int8_t *refused_by) {
    struct evidence all = evidence_of_all(log);
    attribute_once(fit, &all, refused_by);
    qsort(fit->limits, fit->count, sizeof *fit->limits, by_refusals);
    attribute_once(fit, &all, refused_by);
    evidence_free(&all);
}
