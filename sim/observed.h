/* A real program's figures, from the server's side. What the server cannot know is null. */
#ifndef SIM_OBSERVED_H
#define SIM_OBSERVED_H

#include "mockserver/witness.h"
#include "sim/figures.h"

/* Times count from the first request. */
void observed_figures(const struct witness *witness, int64_t jobs, struct figures *figures);

#endif
