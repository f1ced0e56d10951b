/* How far some runs are from breaking a scenario's rules. */
#pragma once

#include "sim/metrics/summary.h"
#include "sim/scenario/scenario.h"

/* Of the worst run. Where the rules hold it is the tightest one's room, from 0 to 1; otherwise it
 * is below 0, and each broken rule takes off up to 1. */
double slack_of(const struct scenario *scenario, const struct summary *summary);

/* The run with the least slack. */
size_t worst_run(const struct scenario *scenario, const struct summary *summary);

/* The rules should also hold in the worst of many more runs than these. */
bool has_margin(const struct scenario *scenario, const struct summary *summary);

/* The rules would still hold if one job in the worst run had been lost too. */
bool can_spare_a_job(const struct scenario *scenario, const struct summary *summary);

/* The load lasts, and the limits admit too little of it for any client to meet the rules. */
bool is_out_of_reach(const struct scenario *scenario, const struct summary *summary);
