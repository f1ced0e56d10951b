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
#pragma once

#include "commands/search/key_search.h"

struct confirmed {
    double value; /* NaN if none held */
    double spread;
    int64_t fresh_runs;
    struct trial failure; /* without a value: the run that no value could mend */
};

struct confirmed confirm(const struct key_search *search, struct stretch works);

/* Whether the value passes the scenario's own runs and so many fresh ones. */
bool holds_at(const struct key_search *search, double value, int64_t fresh_runs);
