/* Turns the edge that a search found into a value that holds on other seeds.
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
#include "commands/search/plan.h"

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

static bool all_pass(struct edges *confirmation, int64_t step, int64_t first_run, int64_t runs) {
    double value = key_search_value(confirmation->search, step);
    struct trial trial = key_search_confirm(confirmation->search, value, first_run, runs);
    if (!trial.judgement.passed) {
        confirmation->failure = trial;
    }
    return trial.judgement.passed;
}

/* The first step that one run passes, sought from a step that it `passed` or not; -1 if none. */
static int64_t edge_of(struct edges *confirmation, int64_t run, int64_t from, bool passed) {
    const struct search *scale = &confirmation->search->search;
    int64_t end = passed ? scale->first_step : confirmation->last_step;
    int64_t to = from;
    for (int doublings = 0;; doublings++) {
        double factor = pow(FIRST_STRIDE, 1 << doublings);
        if (from == end || factor > LONGEST_STRIDE) {
            return passed ? from : -1;
        }
        int64_t distance = scale->stride(from, factor) - from;
        to = passed ? larger(end, from - distance) : smaller(end, from + distance);
        if (all_pass(confirmation, to, run, 1) != passed) {
            break;
        }
        from = to;
    }
    int64_t failing = smaller(from, to);
    int64_t passing = larger(from, to);
    while (passing > scale->stride(failing, CLOSE_ENOUGH)) {
        int64_t middle = failing + (passing - failing) / 2;
        *(all_pass(confirmation, middle, run, 1) ? &passing : &failing) = middle;
    }
    return passing;
}

/* Moves the step out until each of the next runs has passed; -1 if one cannot. */
static int64_t worst_edge(struct edges *confirmation, int64_t step, int64_t runs) {
    int64_t end = confirmation->next_run + runs;
    while (step >= 0 && confirmation->next_run < end &&
           !all_pass(confirmation, step, confirmation->next_run, end - confirmation->next_run)) {
        int64_t run = confirmation->failure.judgement.run;
        confirmation->next_run = run + 1;
        step = edge_of(confirmation, run, step, false);
    }
    confirmation->next_run = step < 0 ? confirmation->next_run : end;
    return step;
}

/* A value just beyond one that failed is no answer, though the edge be ragged. */
static int64_t past_failures(const struct search *scale, int64_t step, int64_t last_step) {
    int64_t past = step;
    for (size_t i = 0; i < scale->tried_count; i++) {
        const struct step_result *tried = &scale->tried[i];
        if (!tried->passed && tried->step < smaller(last_step, scale->stride(step, 1.2))) {
            past = larger(past, tried->step + 1);
        }
    }
    return past;
}

static int64_t with_margin(const struct edges *confirmation, int64_t worst, double spread) {
    const struct key_search *search = confirmation->search;
    double runs = (double)confirmation->next_run;
    double margin = spread * fmax(0, log(RARITY / runs)) / log(runs);
    double value = key_search_value(search, worst);
    double unit = pow(10, floor(log10(spread)));
    if (spread > 0 && key_seeks_greatest(search->key)) {
        value = fmax(value / 2, unit * floor(value * value / (value + margin) / unit + 1e-9));
    } else if (spread > 0) {
        value = unit * ceil((value + floor(margin)) / unit);
    }
    /* Where more stops being better, the middle of the range is the safest that there is. */
    return smaller(key_search_step(search, value), worst + (confirmation->last_step - worst) / 2);
}

struct confirmed confirm_edge(const struct key_search *search, struct stretch works) {
    struct edges confirmation = {search, works.last < 0 ? search->search.last_step : works.last};
    int64_t step = past_failures(&search->search, works.first, confirmation.last_step);
    int64_t easiest = works.first;
    for (int64_t run = 0; run < EASY_SEEDS; run++) {
        if (all_pass(&confirmation, easiest, run, 1)) {
            easiest = edge_of(&confirmation, run, easiest, true);
        }
    }
    step = worst_edge(&confirmation, step, search->fresh_runs);
    for (int round = 0; round < ROUNDS && step >= 0; round++) {
        double spread = fabs(key_search_value(search, step) - key_search_value(search, easiest));
        int64_t offered = with_margin(&confirmation, step, spread);
        double value = key_search_value(search, offered);
        struct trial own = key_search_try(search, value, NULL);
        if (!own.judgement.passed) {
            confirmation.failure = own;
            step = offered < confirmation.last_step ? offered + 1 : -1;
            continue;
        }
        step = worst_edge(&confirmation, offered, search->fresh_runs / 2);
        if (step == offered) {
            return (struct confirmed){value, spread, confirmation.next_run};
        }
    }
    return (struct confirmed){NAN, NAN, confirmation.next_run, confirmation.failure};
}
