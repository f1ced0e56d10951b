#pragma once

#include "reports/charts/chart.h"

void chart_log(struct charts *charts, const struct result *result);
