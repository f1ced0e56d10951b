/* What became of a batch's jobs, going by the requests alone. */
#pragma once

#include "mockserver/control/observer.h"
#include "sim/metrics/histogram.h"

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

/* To the server, a client that hung up had timed out. */
enum cause cause_seen(const struct observation *observation);

/* `latency` gets each job that succeeded, from the first request, if their ends are known. */
struct job_count count_jobs(const struct observer *observer, struct batch batch,
                            struct histogram *latency);
