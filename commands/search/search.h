/* Finds the first step of a scale at which a test passes, without trusting that later steps pass
 * too. It scans the whole scale coarsely, bisects the edges of the first stretch that passes, and
 * tries the answer's neighbours on both sides. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct step_result {
    int64_t step;
    bool passed;
    uint64_t fingerprint; /* equal at two steps when the key no longer matters; 0: unknown */
};

/* The caller sets all up to `context`, and zeroes the rest. */
struct search {
    int64_t first_step;
    int64_t last_step;
    bool stops_at_first; /* it does not look for the stretch's far edge */

    /* A later step, whose value differs by about `factor`. */
    int64_t (*stride)(int64_t step, double factor);
    struct step_result (*test)(void *context, int64_t step);
    void *context;

    struct step_result *tried;
    size_t tried_count;
    size_t capacity;
};

/* -1 where there is none. */
struct stretch {
    int64_t first;
    int64_t last; /* -1 also when it passes to the end */
};

struct stretch search_run(struct search *search);
void search_free(struct search *search);
