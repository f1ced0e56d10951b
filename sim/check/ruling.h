/* From a finding to its entry in the result, and whether it fails the build. */
#ifndef SIM_CHECK_RULING_H
#define SIM_CHECK_RULING_H

#include "common/strings.h"
#include "sim/check/check.h"

struct leniency {
    bool strict;
    struct strings allowed; /* patterns */
    const cJSON *baseline;  /* an earlier result's `checks`, or NULL */
};

/* The entry's `blocking` says whether it fails the build. */
cJSON *ruling_json(const struct check *check, const struct finding *finding,
                   const struct leniency *leniency);

#endif
