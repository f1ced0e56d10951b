/* The details of a result of `check`. */
#pragma once

#include "reports/result/result.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_WARN,
    VERDICT_FAIL,
    VERDICT_INCONCLUSIVE,
    VERDICT_SKIP,
    VERDICT_COUNT
};
extern const char *const VERDICT_NAMES[];

struct seen_request {
    double at_s;
    const char *cause;
    double hint_s;
    double status;
};

struct check_result {
    const char *id;
    const cJSON *json;
    enum verdict verdict;
    bool blocking;
    const char *excused; /* "allowed", "known" or NULL */
    const char *expected;
    const char *observed;
    const char *fix;
    const char *example; /* Where the fix can be seen, or "". */
    const char *cause;   /* Findings that share one are shown together. NULL: its own. */
    const char *rerun;
    double requests;
    LIST_OF(struct seen_request) timeline; /* Only the first few. */
};

struct checks {
    const struct check_result *items;
    size_t count;
    bool strict;
    const cJSON *tools_left_alone;
    const char *unjudged; /* For that, or NULL. */
};

void decode_checks(struct decoder *decoder, struct result *result);

/* A failure, a warning, or missing evidence that failed the run. It is shown in full. */
bool is_finding(const struct check_result *check);
