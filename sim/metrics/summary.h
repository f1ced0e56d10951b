/* One strategy over all its runs: a row of the result. */
#pragma once

#include "sim/metrics/long_run.h"
#include "sim/metrics/tally.h"

struct summary {
    const char *name;
    const char *class_name; /* NULL without classes */
    const char *strategy_name;
    bool sees_provider;
    bool is_observed; /* a real program, seen from the server */
    size_t run_count;
    struct figures *runs;
    struct long_run long_run; /* the worst of the runs, under a load that lasts */

    /* Set by summary_finish. Each skips the runs in which a figure is null. */
    struct figures mean;
    struct figures ci95;
    struct figures worst;

    struct histogram latency; /* of all runs */
    struct timeline timeline; /* of the run with the fewest successes */
    struct split split;
    size_t timeline_run; /* from 1 */
};

void summary_init(struct summary *summary, const char *name, size_t run_count);

/* The outcome does not depend on the order in which runs are added. */
void summary_add_run(struct summary *summary, size_t run, const struct tally *tally,
                     const struct figures *figures);
void summary_finish(struct summary *summary);

/* `with_charts` adds the latency curve and the timeline. */
cJSON *summary_json(const struct summary *summary, bool with_charts);
void summary_free(struct summary *summary);
