/* Strategies from a shared library. Loading one runs its code, so only a flag can ask for it. */
#pragma once

#include "common/error.h"

/* Adds the library's strategies to the registry. Call it before any thread starts. */
bool plugin_load(const char *path, struct error *error);
