/* JUnit XML: add the test cases, then write them out. */
#pragma once

#include "reports/result/result.h"

/* Start from `{0}`. */
struct junit {
    struct text cases;
    int tests;
    int failures;
    int skipped;
};

enum case_outcome { CASE_PASSED, CASE_FAILED, CASE_SKIPPED };

void junit_add_case(struct junit *junit, const char *group, const char *name,
                    enum case_outcome outcome, const char *message);

/* A case for each rule and each row that it covers. `point` has the values of a sweep, or is NULL.
 */
void junit_add_expectations(struct junit *junit, struct result_rows rows,
                            struct expectations expectations, const cJSON *point);

/* Ends with a case for the baseline, if there is one, and frees the cases. */
void junit_finish(struct junit *junit, const struct result *result, struct text *out);
