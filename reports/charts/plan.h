/* The charts of a plan. None is added if the result lacks what it shows. */
#pragma once

#include "reports/charts/chart.h"

void chart_plan_values(struct charts *charts, const struct result *result);
void chart_plan_search(struct charts *charts, const struct result *result);
