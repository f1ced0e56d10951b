/* What the host does for any strategy, a plug-in too. These are not in struct retrylab_settings,
 * whose size is part of the plug-in interface. */
#pragma once

#include "common/json.h"

enum route { ROUTE_FIRST, ROUTE_FAILOVER, ROUTE_ROUND_ROBIN, ROUTE_WEIGHTED, ROUTE_LEAST_BUSY };

#define USUAL_BUDGET_RATIO 0.1
enum { USUAL_BUDGET_BUCKET = 10 };

/* In a layer, zeros are off. */
struct host_settings {
    int route; /* enum route */
    const cJSON *weights;
    int64_t cooldown_us;
    int64_t hedge_after_us;
    double hedge_share;
    double budget_ratio;
    int64_t budget_bucket;
    int64_t breaker_threshold;
    int64_t breaker_open_us;
};
