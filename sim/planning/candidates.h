/* The strategies and settings that `tune` tries, and how libraries spell them. */
#ifndef SIM_PLANNING_CANDIDATES_H
#define SIM_PLANNING_CANDIDATES_H

#include "sim/scenario.h"

#define TUNED_STRATEGIES                                                                           \
    "[\"sdk-default\", \"tenacity\", \"p-retry\", \"full-jitter\", \"full-jitter-shared\", "       \
    "\"paced\", \"adaptive\"]"

struct library {
    const char *name;

    /* `settings` is an item of a scenario's `strategies`. */
    void (*write_snippet)(const cJSON *settings, struct text *out);
};

/* The library whose settings this row's candidates stay within, or NULL. */
const struct library *library_of(const struct scenario *scenario, const struct row *row);

/* Adds to `list` the items that extend the row's strategy. */
void candidates_add(const struct scenario *scenario, const struct row *row, cJSON *list);

#endif
