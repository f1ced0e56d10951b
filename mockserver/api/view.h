/* A decision as a client would read it off the wire, without the wire. It is what makes the memory
 * engine fast, and tests hold it to what render.h and the reply reader give together. */
#pragma once

#include "mockserver/api/render.h"

void view_outcome(const struct judged *judged, struct outcome *outcome);
