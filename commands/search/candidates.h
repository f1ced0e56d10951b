/* The strategies and settings that `tune` tries, and how libraries spell them. */
#pragma once

#include "sim/scenario/scenario.h"

#define TUNED_STRATEGIES                                                                           \
    "[\"sdk-default\", \"openai-python-3\", \"openai-node\", \"openai-node-7\", "                  \
    "\"anthropic-python\", \"anthropic-node\", \"tenacity\", \"p-retry\", \"full-jitter\", "       \
    "\"full-jitter-shared\", \"paced\", \"adaptive\"]"

enum axis {
    AXIS_CONCURRENCY,
    AXIS_ATTEMPTS,
    AXIS_JITTER,
    AXIS_CAP,
    AXIS_BASE,
    AXIS_TIMEOUT,
    AXIS_HEDGE,
    AXIS_ROUTE,
    AXIS_COUNT
};

/* Each setting has a ladder of round values, and a candidate stands on one rung of each. */
struct rungs {
    int on[AXIS_COUNT];
};

struct library {
    const char *preset;
    const char *name;
    const char *version;

    /* `settings` is an item of a scenario's `strategies`. */
    void (*write_snippet)(const struct library *library, const cJSON *settings, struct text *out);
    const char *opening;    /* of a snippet that only sets the retries */
    const char *closing;    /* what follows their number */
    const char *jitters[2]; /* that it can express; none if its backoff is fixed */
    const char *timeout;    /* what goes before the client's timeout; NULL if it has none */
    double timeout_units_per_s;
};

/* Rung 0 is the strategy's own setting, and the next `count` run down the waits from `longest`. */
struct delays {
    int longest;
    int count;
};

/* One of the scenario's strategies, with all the settings that it could have. */
struct family {
    const struct scenario *scenario;
    const struct row *row;
    const struct library *library; /* whose settings it stays within, or NULL */
    struct rungs home;             /* nearest the settings that it comes with */

    /* Each is empty unless the scenario makes it matter, and the strategy can have it. */
    struct delays timeouts;
    struct delays hedges;
    int route_count;
};

struct family family_of_row(const struct scenario *scenario, const struct row *row);

/* A coarse grid over the settings, to start from. False past its end. */
bool family_start(const struct family *family, size_t index, struct rungs *rungs);

/* Brings rungs within the ladders and within what the family can express, and gives settings that
 * behave alike the same rungs. */
struct rungs family_settle(const struct family *family, struct rungs rungs);

/* An item for a scenario's `strategies`. */
cJSON *family_settings(const struct family *family, struct rungs rungs);
