/* What changed since an earlier result. Each kind of result pairs its own items through these. */
#pragma once

#include "reports/result/result.h"

struct baseline {
    cJSON *items;
    const cJSON *point; /* The values of a sweep's point, while its rows are compared. */
    bool regressed;
    size_t pairs;
    bool same_seeds;
    bool same_settings;
    size_t old_runs;
    size_t new_runs;
    size_t rows;         /* How many are compared in all. */
    bool seeks_greatest; /* Of a plan. */
};

/* 1 if `runs` is unknown. */
size_t run_count(double runs);

typedef void compare_results(struct baseline *comparison, const struct result *old,
                             const struct result *new);
typedef void compare_items(struct baseline *comparison, const void *old, const void *new);

/* The `changes` of a result's JSON, or NULL if the two cannot be compared. */
cJSON *changes_between(const struct result *old, const struct result *new, compare_results *compare,
                       struct error *error);

/* Pairs the items of two lists by name, and notes those that were added or removed. */
#define COMPARE_LISTS(comparison, old, new, compare)                                               \
    compare_lists(comparison, (old).items, (old).count, (new).items, (new).count,                  \
                  sizeof *(old).items, compare)
void compare_lists(struct baseline *comparison, const void *old, size_t old_count, const void *new,
                   size_t new_count, size_t item_size, compare_items *compare);

compare_items compare_rows;

/* `name` may be NULL. */
cJSON *comparison_add(struct baseline *comparison, const char *name, enum direction direction);

/* Takes over `before` and `after`. NULL stands for none. */
void comparison_add_figure(struct baseline *comparison, const char *name, enum direction direction,
                           const char *figure, cJSON *before, cJSON *after);
cJSON *number_or_none(double number);

/* WORSE, or UNDECIDED if only the seeds differ: a search can then miss what only just works. */
enum direction worse_unless_chance(const struct baseline *comparison);

/* Of two lists of a check's `calls`. A fault that is known in one kind of call is news in another.
 * An entry with no names knows of one. */
bool fault_has_spread(const cJSON *from, const cJSON *to);
