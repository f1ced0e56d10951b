/* A case of the benchmark of `adaptive` is one setting of each of these dials. */
#ifndef TESTS_BENCH_ADAPTIVE_CASES_H
#define TESTS_BENCH_ADAPTIVE_CASES_H

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>

enum dial {
    HEADERS,
    PER_MINUTE,
    PROCESSES,
    WINDOW,
    KIND,
    REPLIES,
    STRAYS,
    BURSTS,
    CHANGE,
    NEIGHBOUR,
    FAULTS,
    SLOTS,
    LOAD,
    DIAL_COUNT
};

/* The first setting of each from REPLIES on is the plain one. */
struct setting {
    const char *name; /* NULL past the last */
    double number;
    const char *server; /* keys to add, with ' for " */
    const char *workload;
};

extern const struct setting *const dials[DIAL_COUNT];

struct trial {
    int at[DIAL_COUNT];
};

struct score {
    double success; /* over the oracle's */
    double ratio;   /* of makespans */
    double waste;   /* beyond the oracle's, as a share of jobs */
    double badness; /* 1 is at the floor */
};

int settings_of(enum dial dial);

/* False for a mix that makes no sense, or that takes too long to run. */
bool trial_is_fit(const struct trial *trial);
bool trial_has_headers(const struct trial *trial);
struct score trial_score(const struct trial *trial, const char *strategy, uint64_t seed);
void trial_describe(const struct trial *trial, struct text *out);

/* The p99 latency of a strategy; `scenario` lacks its opening brace. */
double p99_of(const char *scenario, const char *strategy, uint64_t seed);

#endif
