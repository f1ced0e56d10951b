/* The details of a result of `tune`. Its rows are the candidates that were run on fresh seeds. */
#pragma once

#include "reports/result/result.h"

/* Candidates that extend one strategy are a family, and share its colour. */
struct tuned_candidate {
    const char *name;
    const char *family;
    size_t family_place; /* In order of first appearance. */
    struct row_summary figures;
    double cost; /* NaN without prices. */
    bool meets;
    bool on_front;
};

/* The best candidate of all, or of one library. */
struct winner {
    const char *name; /* NULL if there is none. */
    const cJSON *settings;
    bool narrow; /* It had little to spare. */
};

struct tuned_library {
    const char *name;
    const char *version; /* or NULL */
    const char *snippet;
    struct winner winner;
};

struct tuned {
    LIST_OF(struct tuned_candidate) candidates;
    LIST_OF(struct tuned_candidate) front; /* By rising wasted calls. */
    size_t meeting_count;
    struct winner winner;
    LIST_OF(struct tuned_library) libraries;
    bool has_cost;
    bool no_trouble;
    double overload;
    double fresh_runs;
    const cJSON *fresh_seed;
    int rejected_count; /* On the fresh seeds. */
};

void decode_tuning(struct decoder *decoder, struct result *result);
