/* The live engine's own mock, served from a thread of its own. */
#pragma once

#include "mockserver/mock.h"

struct mock_thread;

/* The provider shares the client's `clock`. */
struct mock_thread *mock_thread_start(const struct server_config *config, uint64_t seed,
                                      const struct paced_clock *clock, struct text *url,
                                      struct error *error);
void mock_thread_stop(struct mock_thread *thread);
