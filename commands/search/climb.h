/* The search within one family: for settings that meet the rules, and then for less waste. */
#pragma once

#include "commands/search/tuning.h"

/* Below 0 if `a` wastes less, or else succeeds more, is quicker or is nearer its defaults. */
int by_merit(const struct candidate *a, const struct candidate *b);

/* Of the family's candidates that fresh seeds have not seen, the most promising after `after`, or
 * (NULL) of all. */
struct candidate *next_leader(const struct tuning *tuning, const struct lineage *lineage,
                              const struct candidate *after);

/* Tries the neighbours of the leaders, until they have none that is new. */
bool climb(struct tuning *tuning, const struct lineage *lineage, struct error *error);

/* Sets the lineage's `answer`, if fresh seeds confirm one. */
bool find_answer(struct tuning *tuning, struct lineage *lineage, struct error *error);
