#pragma once

#include "common/strings.h"

/* Our own environment, with base URLs that point at the mock, dummies for keys and tokens,
 * loopback exempt from proxies, and `variables` (NULL, or NAME=VALUE ending in NULL). */
void environment_for_client(const char *url, const char *const *variables,
                            struct strings *environment);
