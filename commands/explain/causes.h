/* Why requests failed, in sentences with numbers. */
#pragma once

#include "commands/explain/incident.h"

/* The result's `causes`, by how many failures each accounts for. */
cJSON *causes_json(const struct incident *incident);

/* Whether the limit charges for `max_tokens`, and so for far more than the requests used. */
bool reserves_unused_tokens(const struct incident *incident, struct meter meter);
