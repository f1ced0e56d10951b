/* For tests that change a result's JSON between one look at its report and the next. */
#pragma once

#include "reports/decoded.h"
#include "reports/reports.h"

/* Good until the next call. */
static inline const struct report *decoded(const cJSON *result) {
    static struct report *report;
    report_free(report);
    report = report_decode(result);
    return report;
}
