#include "../../include/retrylab.h"

static const struct retrylab_strategy naive = {.name = "naive", .settings.max_attempts = 1};

RETRYLAB_PLUGIN(&naive);
