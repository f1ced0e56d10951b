/* The files in builtin/, compiled in. */
#pragma once

#include <string.h>

struct builtin_scenario {
    const char *name;
    const char *json;
};

/* By name; ends in `{0}`. */
extern const struct builtin_scenario builtin_scenarios[];

/* NULL for a name that is not built in. */
static inline const char *builtin_json(const char *name) {
    const struct builtin_scenario *builtin = builtin_scenarios;
    while (builtin->name && strcmp(builtin->name, name) != 0) {
        builtin++;
    }
    return builtin->json;
}
