/* The charts of a tuning. None is added if the result lacks what it shows. */
#pragma once

#include "reports/charts/chart.h"

void chart_front(struct charts *charts, const struct result *result);
