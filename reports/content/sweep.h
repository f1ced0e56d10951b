/* The sections of a report of `sweep`. */
#pragma once

#include "reports/content/content.h"

void add_sweep(struct document *document, const struct result *result);
