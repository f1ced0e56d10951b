/* For each family of limiters (what it counts, and under which window), the member that fits best.
 */
#pragma once

#include "commands/explain/parameters.h"
#include "common/parallel.h"

enum { MOST_METERS = 16, FAMILIES_A_METER = 14, MOST_FAMILIES = MOST_METERS * FAMILIES_A_METER };

struct families {
    struct fitted best[MOST_FAMILIES]; /* least cost first */
    size_t count;
};

/* What the log's requests could have been counted by, each way once. Returns how many.
 * `as_named` leaves out what the refusals themselves rule out. */
size_t meters_of(const struct evidence *evidence, bool as_named, struct meter meters[MOST_METERS]);

void families_sort(struct families *families);

/* With `like`, only limiters that share its window are tried. */
void search_families(const struct evidence *evidence, const struct hypothesis *like,
                     const struct parallel *parallel, struct families *families);
