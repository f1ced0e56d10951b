#include "commands/search/confirm.h"

#include "common/units.h"

#include <math.h>

/* One failure in so many runs leaves a 2% chance of one among a hundred. */
#define RARITY 5000.0

/* Strides double from the first, and an edge is placed to within the last. */
#define FIRST_STRIDE 1.01
#define LONGEST_STRIDE 4.0
#define CLOSE_ENOUGH 1.002

enum { EASY_SEEDS = 3, ROUNDS = 4, FAR_SEEDS = 1000000 };

struct confirmation {
    const struct key_search *search;
    int64_t last_step;
    int64_t next_run;
    struct trial failure;
};

static bool passes(struct confirmation *confirmation, int64_t step, int64_t run) {
    const struct key_search *search = confirmation->search;
    struct trial trial = key_search_try_fresh(search, key_search_value(search, step), run);
    if (!trial.passed) {
        confirmation->failure = trial;
    }
    return trial.passed;
}

/* The first step that one run passes, sought from a step that it `passed` or not; -1 if none. */
static int64_t edge_of(struct confirmation *confirmation, int64_t run, int64_t from, bool passed) {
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
        if (passes(confirmation, to, run) != passed) {
            break;
        }
        from = to;
    }
    int64_t failing = smaller(from, to);
    int64_t passing = larger(from, to);
    while (passing > scale->stride(failing, CLOSE_ENOUGH)) {
        int64_t middle = failing + (passing - failing) / 2;
        *(passes(confirmation, middle, run) ? &passing : &failing) = middle;
    }
    return passing;
}

/* Moves the step out until each of the next runs has passed; -1 if one cannot. */
static int64_t worst_edge(struct confirmation *confirmation, int64_t step, int64_t runs) {
    for (int64_t i = 0; i < runs && step >= 0; i++) {
        int64_t run = confirmation->next_run++;
        step = passes(confirmation, step, run) ? step : edge_of(confirmation, run, step, false);
    }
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

static int64_t with_margin(const struct confirmation *confirmation, int64_t worst, double spread) {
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

struct confirmed confirm(const struct key_search *search, struct stretch works) {
    struct confirmation confirmation = {search,
                                        works.last < 0 ? search->search.last_step : works.last};
    int64_t step = past_failures(&search->search, works.first, confirmation.last_step);
    int64_t easiest = works.first;
    for (int64_t run = 0; run < EASY_SEEDS; run++) {
        if (passes(&confirmation, easiest, run)) {
            easiest = edge_of(&confirmation, run, easiest, true);
        }
    }
    step = worst_edge(&confirmation, step, search->fresh_runs);
    for (int round = 0; round < ROUNDS && step >= 0; round++) {
        double spread = fabs(key_search_value(search, step) - key_search_value(search, easiest));
        int64_t offered = with_margin(&confirmation, step, spread);
        double value = key_search_value(search, offered);
        struct trial own = key_search_try(search, value, NULL);
        if (!own.passed) {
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

bool holds_at(const struct key_search *search, double value, int64_t fresh_runs) {
    bool holds = key_search_try(search, value, NULL).passed;
    for (int64_t run = 0; holds && run < fresh_runs; run++) {
        holds = key_search_try_fresh(search, value, FAR_SEEDS + run).passed;
    }
    return holds;
}
