/* The inside of a `struct report`, for the files at the top of reports/. */
#pragma once

#include "reports/kinds/kind.h"

struct report {
    const struct kind *kind;
    struct decoder decoder;
    struct result result;
};

/* NULL for a command that has no kind of its own. */
const struct kind *kind_named(const char *command);

struct document report_document(const struct report *report, struct room room);

/* Every chart, not yet drawn. */
struct charts report_charts(const struct report *report, int width_px);

void report_csv(const struct report *report, struct text *out);
