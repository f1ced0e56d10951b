/* The sections of a report of `plan`. */
#pragma once

#include "reports/content/content.h"

void add_plan(struct document *document, const struct result *result);
