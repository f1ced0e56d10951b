/* The sections of a report of `run`. */
#pragma once

#include "reports/content/content.h"

void add_run(struct document *document, const struct result *result);
