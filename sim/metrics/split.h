/* Attempts and cost endpoint by endpoint, for a scenario that has `endpoints`. */
#pragma once

#include "sim/metrics/timeline.h"

struct endpoint_counts {
    int64_t replies[CAUSE_COUNT];
    int64_t cancelled;
    double cost; /* NaN without prices */
};

struct endpoint_tally {
    const char *name;
    struct endpoint_counts counts;
    struct timeline timeline;
};

/* Of all the runs of a row. Start from `{0}`. */
struct split {
    size_t count;
    struct endpoint_counts *by_run; /* run after run */
    struct endpoint_tally *shown;   /* of the run whose timeline is shown */
};

void split_add_run(struct split *split, size_t run, size_t run_count,
                   const struct endpoint_tally *endpoints, size_t count, bool is_shown);

/* Means over the runs. */
cJSON *split_json(const struct split *split, size_t run_count, bool with_charts);
void split_free(struct split *split);
