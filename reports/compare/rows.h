/* Whether a row's figures moved between a baseline and a result.
 *
 * On the same seeds the runs form pairs, so a change shows in the gaps within pairs (a paired t
 * test), and a large gap is a change even if only some runs have it, as in a collapse. On other
 * seeds two samples are compared, and since a report makes many such tests, they share one chance
 * of a false alarm (Bonferroni). A large gap that fails that test is undecided. */
#pragma once

#include "reports/result/result.h"

struct pairing {
    bool same_seeds;
    bool same_settings;
    size_t old_runs;
    size_t new_runs;
    size_t rows; /* how many are compared in all */
};

/* 1 if `runs` is unknown. */
size_t run_count(double runs);

enum { COMPARED_FIGURES = 10 };

struct row_change {
    enum figure_id measure;
    enum direction direction;
};

/* Returns how many figures changed. */
size_t compare_row(const struct pairing *pairing, const struct result_row *old,
                   const struct result_row *new, struct row_change changes[COMPARED_FIGURES]);
