/* One arm's search for one key: its scale of values, the edge on it, and a margin beyond that. */
#include "commands/search/plan.h"
#include "common/memory.h"
#include "sim/scenario/demand.h"

#include <stdio.h>
#include <stdlib.h>

/* Loads run down from 10^TOP, through 999, 998, ... 100 in each decade. */
enum { STEPS_A_DECADE = 900, RATE_TOP = 5, DELAY_TOP = 3, SCALE_TOP = 2, LOAD_BOTTOM = -3 };
enum { MOST_WEIGHT = 10000 };
#define MOST_JOBS_A_TRIAL 2e6

static bool is_load(const char *key) {
    return ends_with(key, "workload.rate") || ends_with(key, "workload.scale");
}

bool key_seeks_greatest(const char *key) {
    return is_load(key) || ends_with(key, ".hedge_after");
}

double key_probe_value(const char *key) {
    return key_seeks_greatest(key) ? 2 : 100000;
}

static int top_decade(const struct key_search *search) {
    return ends_with(search->key, ".rate") ? RATE_TOP
           : is_load(search->key)          ? SCALE_TOP
                                           : DELAY_TOP;
}

double key_search_value(const struct key_search *search, int64_t step) {
    if (step < 0 || !key_seeks_greatest(search->key)) {
        return step < 0 ? NAN : (double)step;
    }
    int64_t decade = divide_up(step, STEPS_A_DECADE);
    char digits[48];
    snprintf(digits, sizeof digits, "%llde%lld", (long long)(100 + decade * STEPS_A_DECADE - step),
             (long long)(top_decade(search) - decade - 2));
    return strtod(digits, NULL);
}

/* The first step that is at least as easy as the value. */
static int64_t key_search_step(const struct key_search *search, double value) {
    if (!key_seeks_greatest(search->key)) {
        return (int64_t)ceil(value - 1e-9);
    }
    double decade = floor(log10(value) + 1e-12);
    double digits = floor(value / pow(10, decade - 2) + 1e-9);
    return (top_decade(search) - (int64_t)decade) * STEPS_A_DECADE + 100 - (int64_t)digits;
}

static int64_t stride_up(int64_t step, double factor) {
    return larger(step + 1, (int64_t)((double)step * factor));
}

static int64_t stride_down_load(int64_t step, double factor) {
    int64_t digits = 1000 - step % STEPS_A_DECADE;
    int64_t to_decade_end = STEPS_A_DECADE - step % STEPS_A_DECADE;
    return step + larger(1, smaller(to_decade_end, (int64_t)((double)digits * (1 - 1 / factor))));
}

/* Equal at two values when the key no longer matters. Two sizes that both refuse a request as too
 * large do alike, yet a larger one may not. */
static uint64_t fingerprint_of(const struct comparison *comparison) {
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        struct figures mean = comparison->summaries[i].mean;
        if (mean.of[FIGURE_SUCCEEDED] == 0 || mean.of[FIGURE_REPLIES + CAUSE_TOO_LARGE] > 0) {
            return 0;
        }
        mean.of[FIGURE_UTILISATION] = 0;
        fingerprint = hash_bytes(fingerprint, (const char *)&mean, sizeof mean);
    }
    return fingerprint;
}

/* By arithmetic, and on the runs that the question names. */
static struct trial try_value(const struct key_search *search, double value,
                              struct question question, cJSON *answer) {
    struct what_if outcome;
    question.changes = search->changes;
    question.sought = (struct new_value){search->key, value};
    question.arm = search->arm;
    struct judgement judgement = put_to_test(&search->study, question, &outcome);
    const struct scenario *arm = &outcome.arms;
    struct demand lasting = demand_lasting(arm);
    lasting.outages_at_us = judgement.passed ? AFTER_ALL_US : 0; /* or it was no lack of room */
    double share = arm->rows ? share_to_carry(arm, judgement.success_rate == 1) : 0;
    if (arm->rows && demand_room(&lasting) < share * (1 - 1e-9)) {
        judgement.slack = judgement.passed ? demand_room(&lasting) / share - 1 : judgement.slack;
        judgement.passed = false;
        error_set(&judgement.why,
                  "the load lasts, and is %.4g%% of what the limits and slots allow",
                  100 / demand_room(&lasting));
    }
    if (judgement.passed && answer) {
        json_put(answer, "rows", comparison_json(&outcome.comparison, false));
        bool has_quota = false; /* which that arithmetic leaves out */
        for (size_t i = 0; i < arm->endpoints.count; i++) {
            const struct quota_config *quota = &endpoint_at(arm, i)->server.quota;
            has_quota |= quota->requests != UNSET || quota->tokens != UNSET;
        }
        json_put(answer, search->key ? "bound" : "headroom",
                 json_figure(has_quota     ? NAN
                             : search->key ? arithmetic_bound(arm, search->key, value, 1, false)
                                           : arithmetic_headroom(arm)));
    }
    uint64_t fingerprint = judgement.passed ? fingerprint_of(&outcome.comparison) : 0;
    what_if_free(&outcome);
    return (struct trial){-1, value, judgement, fingerprint};
}

struct judgement key_search_try(const struct key_search *search, double value, cJSON *answer) {
    return try_value(search, value, (struct question){0}, answer).judgement;
}

struct judgement key_search_confirm(const struct key_search *search, double value,
                                    int64_t first_run, int64_t runs) {
    struct question question = {.runs = runs, .is_fresh = true, .first_run = first_run};
    return try_value(search, value, question, NULL).judgement;
}

/* The scenario at that value. Where there is none, the trials show why. */
static bool variant_at(const struct key_search *search, double value, struct scenario *variant) {
    struct question question = {search->changes, .sought = {search->key, value}};
    return study_variant(&search->study, question, variant, &(struct error){0});
}

/* The hardest value that has passed, and the nearest beyond it that has failed. */
static void show_bracket(const struct key_search *search, const struct trial *latest) {
    const struct search *scale = &search->scale;
    int64_t passing = latest->judgement.passed ? latest->step : INT64_MAX;
    for (size_t i = 0; i < scale->tried_count; i++) {
        passing =
            scale->tried[i].judgement.passed ? smaller(passing, scale->tried[i].step) : passing;
    }
    int64_t failing = latest->step < passing ? latest->step : scale->first_step;
    for (size_t i = 0; i < scale->tried_count; i++) {
        failing = scale->tried[i].step < passing ? larger(failing, scale->tried[i].step) : failing;
    }
    char words[128];
    snprintf(words, sizeof words,
             passing == INT64_MAX ? "%.40s: beyond %.12g" : "%.40s: between %.12g and %.12g",
             arm_alone(search->study.base, search->arm).rows->arm_name,
             key_search_value(search, failing),
             key_search_value(search, smaller(passing, scale->last_step)));
    search->on_bracket(words);
}

static struct trial test_step(void *context, int64_t step) {
    const struct key_search *search = context;
    struct trial trial =
        try_value(search, key_search_value(search, step), (struct question){0}, NULL);
    trial.step = step;
    if (search->on_bracket) {
        show_bracket(search, &trial);
    }
    return trial;
}

/* More workers than jobs, or more slots than requests, can change nothing. */
static int64_t most_that_matters(const struct key_search *search) {
    int64_t jobs = 0;
    const struct scenario *base = search->study.base;
    for (size_t i = 0; i < base->classes.count; i++) {
        jobs += base->rows[i].workload->jobs;
    }
    if (ends_with(search->key, ".workers")) {
        return smaller(jobs, MOST_JOBS);
    }
    if (strstr(search->key, ".weights.")) {
        return MOST_WEIGHT;
    }
    return ends_with(search->key, ".capacity") || ends_with(search->key, ".queue.size")
               ? smaller(100 * jobs, MOST_JOBS)
               : MOST_WHOLE_VALUE;
}

/* The greatest load that is quick enough to simulate for a duration that the user set, or NaN. */
static double affordable_value(const struct key_search *search, const struct scenario *probe) {
    double most = NAN;
    for (const struct row *row = probe->rows; row < probe->rows + probe->row_count; row++) {
        if (!row->workload->lasts && row->workload->duration_us != UNSET) {
            most = fmin(most, MOST_JOBS_A_TRIAL / (double)row->workload->jobs);
        }
    }
    return is_load(search->key) ? most * key_probe_value(search->key) : NAN;
}

void key_search_run(struct key_search *search) {
    const char *key = search->key;
    bool is_greatest = key_seeks_greatest(key);
    struct search *scale = &search->scale;
    *scale = (struct search){
        .first_step = is_greatest ? 0 : 1,
        .last_step = is_greatest ? (int64_t)(top_decade(search) - LOAD_BOTTOM) * STEPS_A_DECADE
                                 : most_that_matters(search),
        .stride = is_greatest ? stride_down_load : stride_up,
        .stops_at_first = is_greatest, /* less load, or an earlier hedge, is not sought */
        .test = test_step,
        .context = search};
    struct scenario variant;
    bool has_bound = false; /* so a pass at the first step is an answer, and not the end */
    double probe_value = key_probe_value(key);
    if (variant_at(search, probe_value, &variant)) {
        struct scenario probe = arm_alone(&variant, search->arm);
        double share = share_to_carry(&probe, false);
        double hardest = share > 0 ? arithmetic_bound(&probe, key, probe_value, share, true) : NAN;
        has_bound = hardest > 0;
        hardest = has_bound ? hardest : affordable_value(search, &probe);
        if (hardest > 0) {
            scale->first_step = smaller(
                scale->last_step, larger(scale->first_step, key_search_step(search, hardest)));
        }
        scenario_free(&variant);
    }
    search->works = search_run(scale);
    search->is_unbounded =
        search->works.first == scale->first_step && !has_bound &&
        (is_greatest || key_is_limit(key) || ends_with(key, ".queue.size") ||
         (key_limit(key) == LIMIT_SLICE && search->study.base->endpoints.count > 1));
    double edge = key_search_value(search, search->works.first);
    if (!isnan(edge) && variant_at(search, edge, &variant)) {
        search->fresh_runs = fresh_run_count(&variant);
        scenario_free(&variant);
    }
}

static bool passes_with(const struct key_search *search, struct new_value lifted, double value) {
    return try_value(search, value, (struct question){.change = lifted}, NULL).judgement.passed;
}

/* Adds those of an endpoint's or a class's keys that, lifted alone, let a failing value pass. */
static void add_binds(const struct key_search *search, double failing_value,
                      const struct place *place, const char *part, cJSON *binds) {
    /* A limit is raised rather than removed, since other keys may need it. */
    static const struct new_value lifts[] = {
        {"server.rpm", 1e10},      {"server.tpm", 1e10},       {"server.itpm", 1e10},
        {"server.otpm", 1e10},     {"server.rpd", 1e10},       {"server.tpd", 1e10},
        {"server.capacity", 1e6},  {"server.queue.size", NAN}, {"server.slow_down", NAN},
        {"server.quota", NAN},     {"server.faults", NAN},     {"workload.workers", NAN},
        {"workload.deadline", NAN}};
    for (size_t i = 0; i < COUNT_OF(lifts); i++) {
        const cJSON *setting =
            starts_with(lifts[i].key, part) ? json_at(place->filled, lifts[i].key) : NULL;
        char key[sizeof place->prefix + 32];
        snprintf(key, sizeof key, "%s%s", place->prefix, lifts[i].key);
        if ((cJSON_IsNumber(setting) || (setting && setting->child)) &&
            (!search->key || strcmp(key, search->key) != 0) &&
            passes_with(search, (struct new_value){key, lifts[i].value}, failing_value)) {
            cJSON_AddItemToArray(binds, json_text(key));
        }
    }
}

cJSON *key_search_binds(const struct key_search *search, double failing_value, bool has_answer) {
    cJSON *binds = cJSON_CreateArray();
    if (has_answer && !key_seeks_greatest(search->key)) {
        cJSON_AddItemToArray(binds, json_text(search->key));
    }
    struct scenario variant;
    if (isnan(failing_value) || !variant_at(search, failing_value, &variant)) {
        return binds;
    }
    for (size_t i = 0; i < variant.endpoints.count; i++) {
        add_binds(search, failing_value, &endpoint_at(&variant, i)->place, "server", binds);
    }
    for (size_t i = 0; i < variant.classes.count; i++) {
        add_binds(search, failing_value, &class_at(&variant, i)->place, "workload", binds);
    }
    char key[256];
    snprintf(key, sizeof key, "strategies.%s.concurrency",
             arm_alone(&variant, search->arm).rows->arm_name);
    if (passes_with(search, (struct new_value){key, UNCAPPED_CONCURRENCY}, failing_value)) {
        cJSON_AddItemToArray(binds, json_text("its own concurrency"));
    }
    scenario_free(&variant);
    return binds;
}

/* The rest turns the edge that a search found into a value that holds on other seeds.
 *
 * Each seed has its own edge, and the search saw only a few. So the value is moved out to the worst
 * edge among N fresh seeds. One more seed would still pass it once in N + 1, so a margin is added,
 * on the view that the edges have an exponential tail, as extremes do (Gumbel). If the spread from
 * an easy seed's edge to the worst is s, the tail falls by a factor of e with each s / ln N, and
 *
 *     margin = s x ln(RARITY / N) / ln N
 *
 * leaves one run in RARITY failing. The value is then rounded outwards to the digits that the
 * spread leaves, and must pass on yet other seeds. Where seeds agree there is no margin. */

/* One failure in so many runs leaves a 2% chance of one among a hundred. */
#define RARITY 5000.0

/* Strides double from the first, and an edge is placed to within the last. */
#define FIRST_STRIDE 1.01
#define LONGEST_STRIDE 4.0
#define CLOSE_ENOUGH 1.002

enum { EASY_SEEDS = 3, ROUNDS = 4 };

struct edges {
    const struct key_search *search;
    int64_t last_step;
    int64_t next_run;
    struct trial failure;
};

static bool all_pass(struct edges *edges, int64_t step, int64_t first_run, int64_t runs) {
    struct trial trial = {step, key_search_value(edges->search, step)};
    trial.judgement = key_search_confirm(edges->search, trial.value, first_run, runs);
    if (!trial.judgement.passed) {
        edges->failure = trial;
    }
    return trial.judgement.passed;
}

/* The first step that one run passes, sought from a step that it `passed` or not; -1 if none. */
static int64_t edge_of(struct edges *edges, int64_t run, int64_t from, bool passed) {
    const struct search *scale = &edges->search->scale;
    int64_t end = passed ? scale->first_step : edges->last_step;
    int64_t to = from;
    for (int doublings = 0;; doublings++) {
        double factor = pow(FIRST_STRIDE, 1 << doublings);
        if (from == end || factor > LONGEST_STRIDE) {
            return passed ? from : -1;
        }
        int64_t distance = scale->stride(from, factor) - from;
        to = passed ? larger(end, from - distance) : smaller(end, from + distance);
        if (all_pass(edges, to, run, 1) != passed) {
            break;
        }
        from = to;
    }
    int64_t failing = smaller(from, to);
    int64_t passing = larger(from, to);
    while (passing > scale->stride(failing, CLOSE_ENOUGH)) {
        int64_t middle = failing + (passing - failing) / 2;
        *(all_pass(edges, middle, run, 1) ? &passing : &failing) = middle;
    }
    return passing;
}

/* Moves the step out until each of the next runs has passed; -1 if one cannot. */
static int64_t worst_edge(struct edges *edges, int64_t step, int64_t runs) {
    int64_t end = edges->next_run + runs;
    while (step >= 0 && edges->next_run < end &&
           !all_pass(edges, step, edges->next_run, end - edges->next_run)) {
        int64_t run = edges->failure.judgement.run;
        edges->next_run = run + 1;
        step = edge_of(edges, run, step, false);
    }
    edges->next_run = step < 0 ? edges->next_run : end;
    return step;
}

/* A value just beyond one that failed is no answer, though the edge be ragged. */
static int64_t past_failures(const struct search *scale, int64_t step, int64_t last_step) {
    int64_t past = step;
    for (size_t i = 0; i < scale->tried_count; i++) {
        const struct trial *tried = &scale->tried[i];
        if (!tried->judgement.passed &&
            tried->step < smaller(last_step, scale->stride(step, 1.2))) {
            past = larger(past, tried->step + 1);
        }
    }
    return past;
}

static int64_t with_margin(const struct edges *edges, int64_t worst, double spread) {
    const struct key_search *search = edges->search;
    double runs = (double)edges->next_run;
    double margin = spread * fmax(0, log(RARITY / runs)) / log(runs);
    double value = key_search_value(search, worst);
    double unit = pow(10, floor(log10(spread)));
    if (spread > 0 && key_seeks_greatest(search->key)) {
        value = fmax(value / 2, unit * floor(value * value / (value + margin) / unit + 1e-9));
    } else if (spread > 0) {
        value = unit * ceil((value + floor(margin)) / unit);
    }
    /* Where more stops being better, the middle of the range is the safest that there is. */
    return smaller(key_search_step(search, value), worst + (edges->last_step - worst) / 2);
}

struct confirmed confirm_edge(const struct key_search *search) {
    struct stretch works = search->works;
    struct edges edges = {search, works.last < 0 ? search->scale.last_step : works.last};
    int64_t step = past_failures(&search->scale, works.first, edges.last_step);
    int64_t easiest = works.first;
    for (int64_t run = 0; run < EASY_SEEDS; run++) {
        if (all_pass(&edges, easiest, run, 1)) {
            easiest = edge_of(&edges, run, easiest, true);
        }
    }
    step = worst_edge(&edges, step, search->fresh_runs);
    for (int round = 0; round < ROUNDS && step >= 0; round++) {
        double spread = fabs(key_search_value(search, step) - key_search_value(search, easiest));
        int64_t offered = with_margin(&edges, step, spread);
        double value = key_search_value(search, offered);
        struct trial own = {offered, value, key_search_try(search, value, NULL)};
        if (!own.judgement.passed) {
            edges.failure = own;
            step = offered < edges.last_step ? offered + 1 : -1;
            continue;
        }
        step = worst_edge(&edges, offered, search->fresh_runs / 2);
        if (step == offered) {
            return (struct confirmed){value, spread, edges.next_run};
        }
    }
    return (struct confirmed){NAN, NAN, edges.next_run, edges.failure};
}
