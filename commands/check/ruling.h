/* From a finding to its entry in the result, and whether it fails the build. */
#pragma once

#include "commands/check/check.h"
#include "common/strings.h"

struct leniency {
    bool strict;
    struct strings allowed; /* patterns */
    const cJSON *baseline;  /* an earlier result's `checks`, or NULL */
};

/* The entry's `blocking` says whether it fails the build. */
cJSON *ruling_json(const struct check *check, const struct finding *finding,
                   const struct strings *calls, const struct leniency *leniency);

/* Adds what depends on the program's language and SDK: to `fix`, and as `example`. */
void ruling_add_advice(cJSON *entry, const char *user_agent, const char *const *command);
