/* One row over all its runs. */
#pragma once

#include "sim/metrics/tally.h"

struct summary {
    const char *name;
    const struct row *row; /* NULL for a real program, seen from the server */
    size_t run_count;
    struct figures *runs;

    /* Set by summary_finish. Each skips the runs in which a figure is null. */
    struct figures mean;
    struct figures ci95;
    struct figures worst;

    struct histogram latency;                /* of all runs */
    size_t shown_run;                        /* from 1: the one with the fewest successes */
    struct tally shown;                      /* its tally */
    struct endpoint_counts *endpoint_counts; /* run after run */
};

void summary_init(struct summary *summary, const char *name, size_t run_count);

/* It may keep the tally, and leave an earlier one in its place. The outcome does not depend on the
 * order of the runs. */
void summary_add_run(struct summary *summary, size_t run, struct tally *tally,
                     const struct figures *figures);
void summary_finish(struct summary *summary);

/* The rows of an arm as one: counts add up, and anything else is that of the row that does worst.
 */
struct summary summary_of_arm(const struct summary *rows, size_t count);

/* `with_charts` adds the latency curve and the timeline. */
cJSON *summary_json(const struct summary *summary, bool with_charts);
void summary_free(struct summary *summary);
