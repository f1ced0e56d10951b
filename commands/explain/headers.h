/* Rate headers say how much room the provider itself saw, request by request. The limiter whose own
 * room follows them is the provider's, even if it never refused anything. */
#pragma once

#include "commands/explain/search.h"

/* The limit that the log's replies state most recently, or NaN. */
double stated_limit(const struct evidence *evidence, enum log_meter kind);

/* The limiters that follow the headers, with the mean miss as their cost; none if the log has no
 * such headers, or if they move in a way that its own requests do not explain. */
void follow_headers(const struct evidence *evidence, enum log_meter kind,
                    struct families *families);
