/* The sections of a report of `tune`. */
#pragma once

#include "reports/content/content.h"

void add_tune(struct document *document, const struct result *result);
