/* The files in builtin/, compiled in. */
#pragma once

struct builtin_scenario {
    const char *name;
    const char *json;
};

/* By name; ends in `{0}`. */
extern const struct builtin_scenario builtin_scenarios[];

/* NULL for a name that is not built in. */
const char *builtin_json(const char *name);
