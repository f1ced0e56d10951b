/* For each strategy, the cheapest of a user's tiers that meets the rules. */
#pragma once

#include "commands/study/study.h"

struct tier {
    const cJSON *item; /* its name, its price and keys of a server */
    cJSON *json;       /* the study's scenario with those keys */
    struct scenario scenario;
};

/* Start from `{0}`. */
struct tiers {
    cJSON *list;
    const char *endpoint; /* or NULL */
    struct tier *items;   /* by rising price */
    size_t count;
};

/* Checks every tier against the study, and runs nothing. Either way, free the tiers. */
bool tiers_read(const struct study *study, const char *path, const char *endpoint,
                struct tiers *tiers, struct error *error);

/* Fills the result as plan_run does, with a tier's price for a value. */
bool tiers_run(const struct study *study, const struct tiers *tiers, bool try_other_windows,
               cJSON *result, bool *all_found, struct error *error);

void tiers_free(struct tiers *tiers);
