/* Why a program got no answer from the mock, and the cure. */
#ifndef CLIENTS_UNSERVED_H
#define CLIENTS_UNSERVED_H

#include "clients/program.h"
#include "mockserver/control/observer.h"

void explain_unserved(const struct program *program, const struct observer *observer,
                      bool intercepts, struct error *error);

#endif
