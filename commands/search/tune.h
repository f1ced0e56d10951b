/* Searches strategies and their settings for the fewest wasted calls that meet the rules. */
#pragma once

#include "commands/study/study.h"

/* It runs nothing. */
bool tune_check(const struct study *study, struct error *error);

/* Adds `rules`, `candidates`, `winner`, `confirmation`, `libraries` and `strategies`. */
bool tune_run(const struct study *study, cJSON *result, struct error *error);
