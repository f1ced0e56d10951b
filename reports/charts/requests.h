/* The charts of a check. None is added if the result lacks what it shows. */
#pragma once

#include "reports/charts/chart.h"

void chart_requests(struct charts *charts, const struct result *result);
