/* Load costs money and can hurt a service, so a host other than loopback needs the user's word. */
#pragma once

#include "sim/engine/live/target.h"
#include "sim/scenario/scenario.h"

enum consent { CONSENT_NOT_NEEDED, CONSENT_GIVEN, CONSENT_TO_ASK, CONSENT_MISSING };

enum consent consent_for(const struct target *target, bool said_yes, bool can_ask);
bool consent_is_yes(const char *answer);

/* The most that a run could send, if every attempt of every job were made. */
struct exposure {
    double requests;
    double tokens; /* input and max_tokens */
};

struct exposure exposure_of(const struct scenario *scenario, uint64_t seed);
