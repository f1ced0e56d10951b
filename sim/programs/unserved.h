/* Why a program got no answer from the mock, and the cure. */
#pragma once

#include "mockserver/control/observer.h"
#include "sim/programs/program.h"

void explain_unserved(const struct program *program, const struct observer *observer,
                      bool intercepts, struct error *error);
