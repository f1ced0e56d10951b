/* A layer as `show` and the reports present it. */
#pragma once

#include "strategies/host/stack.h"

/* The settings that mean something to a layer, under the scenario's keys. */
cJSON *layer_describe(const struct layer *layer);
