/* Finds the first step of a scale at which a test passes, without trusting that later steps pass
 * too. It scans the whole scale coarsely, bisects the edges of the first stretch that passes, and
 * tries the answer's neighbours on both sides. */
#pragma once

#include "sim/metrics/summary.h"

struct trial {
    int64_t step;
    double value;
    struct judgement judgement;
    uint64_t fingerprint; /* equal at two steps when the key no longer matters; 0: unknown */
};

/* -1 where there is none. */
struct stretch {
    int64_t first;
    int64_t last; /* -1 also when it passes to the end */
};

/* The caller sets all up to `context`, zeroes the rest, and frees `tried`. */
struct search {
    int64_t first_step;
    int64_t last_step;
    bool stops_at_first; /* it does not look for the stretch's far edge */

    /* A later step, whose value differs by about `factor`. */
    int64_t (*stride)(int64_t step, double factor);
    struct trial (*test)(void *context, int64_t step);
    void *context;

    struct trial *tried;
    size_t tried_count;
    size_t capacity;
};

struct stretch search_run(struct search *search);
void search_keep(struct search *search, struct trial trial);
