/* A real program's figures, from the server's side. What the server cannot know is null. */
#pragma once

#include "mockserver/control/observer.h"
#include "sim/logs/trace.h"
#include "sim/metrics/tally.h"

struct batch {
    int64_t jobs;
    int64_t processes;   /* the jobs are dealt out among them */
    int64_t usual_calls; /* of a batch of one job when all goes well; 0 if that is not known */
};

struct job_count {
    int64_t succeeded;  /* UNSET if the requests do not tell */
    int64_t never_sent; /* at least */
    int64_t answers;
    int64_t spare_answers; /* to a marked job's prompt that had its answer already */
    int64_t fewest_lost;   /* calls that the server failed, and that got no answer later */
    int64_t most_lost;
};

/* For a batch that is all due at the first request. `tally` starts from `{0}`. */
struct job_count observed_batch(const struct observer *observer, struct batch batch,
                                struct tally *tally, struct figures *figures);

/* A journal of `serve`, or any other log, as a result with one row. */
cJSON *log_result(const struct trace_config *config, struct error *error);
