/* Whether a program works against a healthy mock, and if not, the likely cause and its cure. */
#pragma once

#include "commands/check/check.h"

/* `probe` is a finished run in which the mock injected no fault. */
bool diagnose_connection(const struct probe *probe, bool intercepts, struct error *error);
