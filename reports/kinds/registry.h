/* Every kind of result. */
#pragma once

#include "reports/kinds/kind.h"

/* NULL for a command that has no kind of its own. */
const struct kind *kind_named(const char *command);

/* A journal is shown as a run. */
const struct kind *kind_of(const cJSON *result);
