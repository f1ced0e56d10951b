/* What a report says about collapses, recovery after a spike or an outage, and cures. */
#pragma once

#include "reports/content/content.h"

/* Who recovered and who did not, if any did not; each collapse; and what cures it. */
void add_recovery(struct document *document, const struct result *result,
                  const struct roster *roster);

/* A time, "never", or "never in 2 of 5". */
void add_recovery_cell(struct table *table, double recovery_s, double unrecovered_runs,
                       double runs);
