/* For each strategy, the least of a resource, or the greatest load, that meets the rules. */
#pragma once

#include "commands/search/key_search.h"

/* Whether the key can be sought in this study. It runs nothing. */
bool plan_check(const struct study *study, const char *key, struct error *error);

/* Adds `find`, `seeks`, `rules` and `answers`. Clears `*all_found` if an answer is null. */
bool plan_run(const struct study *study, const char *key, bool try_other_windows, cJSON *result,
              bool *all_found, struct error *error);

/* By experiment: the keys that, lifted alone, let a failing value pass. */
cJSON *plan_binds(const struct key_search *search, double failing_value, bool has_answer);
