/* Rules that hold in every run, and are checked in every build: time never goes back, every job
 * ends once, and every attempt is accounted for.
 *
 * A breach is a bug in retrylab, and no figure can be trusted after one. It ends the process rather
 * than return an error, because a search takes a failed run for a value that does not work, and
 * would go on to print an answer. */
#pragma once

#include <stdbool.h>

/* The command for a breach to print; it is not copied. Without one, as in a fuzzer, a breach
 * aborts. */
void invariant_set_replay(const char *command);

_Noreturn void invariant_breach(const char *rule) __attribute__((cold));

static inline void invariant(bool holds, const char *rule) {
    if (!holds) {
        invariant_breach(rule);
    }
}
