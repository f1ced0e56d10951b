/* What a dialect's rate headers say about a limit, at the precision that they say it. */
#pragma once

#include "mockserver/model/provider.h"

/* All zeros for a limit that is off or not reported. The reset counts from the decision. */
struct retrylab_allowance allowance_of(const struct provider *provider,
                                       const struct rate_headers *format,
                                       const struct limit_set *set, enum reported reported);
