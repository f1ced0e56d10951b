#include "../../include/retrylab.h"

static const struct retrylab_strategy idle = {.name = "idle"};

RETRYLAB_PLUGIN(&idle);
