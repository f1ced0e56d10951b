/* Which checks run: the built-in ones and the user's own, narrowed by patterns. */
#pragma once

#include "commands/check/check.h"
#include "common/strings.h"

enum { MOST_CHECKS = 128 };

struct own_check {
    struct scenario scenario;
    struct trial trial;
    struct check check;
    struct text expected;
    const char *path;
};

/* Start from `{0}`. */
struct selection {
    const struct check *checks[MOST_CHECKS + 1]; /* ends in NULL */
    size_t count;
    struct own_check *own[MOST_CHECKS];
    size_t own_count;
};

/* The built-in checks, and one for each scenario file. `paths` ends in NULL. */
bool selection_load(struct selection *selection, const char *const *paths, struct error *error);

/* Fails for a pattern that matches no check. */
bool selection_knows(const struct selection *selection, const struct strings *patterns,
                     struct error *error);

/* `connects` always stays. */
void selection_narrow(struct selection *selection, const struct strings *patterns);

/* The file of a user's check, or NULL. */
const char *selection_path_of(const struct selection *selection, const struct check *check);

void selection_free(struct selection *selection);
