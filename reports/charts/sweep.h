/* The charts of a sweep. None is added if the result lacks what it shows. */
#pragma once

#include "reports/charts/chart.h"

void chart_curves(struct charts *charts, const struct result *result);
void chart_heat_maps(struct charts *charts, const struct result *result);
