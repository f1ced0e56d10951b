/* The charts of each kind of result. None is added if the result lacks what it shows. */
#pragma once

#include "reports/charts/chart.h"

void chart_comparison(struct charts *charts, const struct result *result);
void chart_latency(struct charts *charts, const struct result *result);
void chart_timelines(struct charts *charts, const struct result *result);

/* Every row's timeline on the same axes, split by endpoint. Only with a queue or endpoints. */
void chart_overview(struct charts *charts, const struct result *result);

/* The slowest jobs, which the latency chart flattens. Only with hedges. */
void chart_tail(struct charts *charts, const struct result *result);

void chart_curves(struct charts *charts, const struct result *result);
void chart_heat_maps(struct charts *charts, const struct result *result);
void chart_plan_values(struct charts *charts, const struct result *result);
void chart_plan_search(struct charts *charts, const struct result *result);
void chart_front(struct charts *charts, const struct result *result);
void chart_requests(struct charts *charts, const struct result *result);
void chart_log(struct charts *charts, const struct result *result);
