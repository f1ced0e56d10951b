/* One job against scripted replies that take no time, so a run's length is the sum of its waits. */
#pragma once

#include "tests/unit/support_scenario.h"

struct script_case {
    const char *strategy; /* a name, or an object */
    const char *script;   /* the items of server.script; after them requests succeed */
    int attempts;
    double least_s; /* the waits add up to between these, and over many runs come near both */
    double most_s;
    const char *server; /* further keys, if any */
};

#define ALWAYS(kind) "{'kind': '" kind "', 'times': 1000}"
#define HEADER(name, value) "{'status': 429, 'headers': {'" name "': '" value "'}}"

void check_script_cases(const struct script_case *cases, size_t count);
