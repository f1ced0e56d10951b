/* What `adaptive` keeps for a process and a call, and how a failed attempt changes it: whether it
 * is a stray or part of a run, what the run teaches, and how long the line then pauses.
 *
 * A server error may be the fault of a prompt. So the witnesses to an outage are calls, not
 * attempts: a call's further errors count only while the newest witness has failed too, and a pause
 * holds new calls only once a burst of them has failed in the run. A witness that took the slot
 * which a reply had just freed does not show that there is room for one more.
 *
 * A gateway may answer 429 to some prompts alone. So a call's third and later refusals do not
 * count if a later call has succeeded, no retry has in 10 minutes, and they name no limit.
 *
 * Strays may be worded as a limit on tokens, and each run cuts the pace. So that word alone begins
 * only four runs, and one more each time that the pace could have lifted. Further ones need proof,
 * which earns the trust back.
 *
 * Bad prompts can come to hold every worker of a batch, and then no new call is left to witness. So
 * a call that has thrice failed alone while later ones succeeded retries as the SDK's would: it
 * starts no run, waits for no pause, and does not count as in flight. */
#pragma once

#include "strategies/backlog.h"
#include "strategies/permits.h"
#include "strategies/quota.h"
#include "strategies/retry_loop.h"
#include "strategies/share.h"
#include "strategies/strays.h"

/* So many calls in flight are no flood. */
enum { BURST = 50 };
enum { PASSES_OF_A_BAD_PROMPT = 3 };
/* A multiple of the mean size. */
#define LARGE_SIZE 1.3

struct adaptive_lesson {
    bool is_scarce;                  /* a call was refused, or did not fit */
    bool limit_is_named;             /* by some run of refusals */
    int64_t first_us[TROUBLE_COUNT]; /* when the first run of each began */
    double runs_on_trust;            /* as of the last run's start */
    struct failure_run run;
    struct share share;
    struct permits permits;
};

struct adaptive_pool {
    struct gauge gauges[UNIT_COUNT];
    double estimated, used, usages; /* tokens: the means of the last `usages` successes */
    double calls_a_token; /* a mean over recent requests, in which small ones weigh most */
    double quickest_s;
    int64_t started_us;
    int64_t in_flight;
    int64_t first_burst;    /* calls that came before any reply; 0 once one has succeeded */
    int64_t newest_success; /* requests are numbered from 1 */
    int64_t flood_us;       /* when the last request was due, by the rule on floods */
    int64_t slot_us;        /* and by the pace; it lags by the credit that is left */
    int64_t paused_until_us;
    int64_t trust; /* in the rate headers: refusals add to it, and overdrafts take from it */
    int64_t overdrawn_us;
    int64_t sent_before_pause[TROUBLE_COUNT];
    struct strays strays[TROUBLE_COUNT];
    struct strays named; /* refusals that name a limit say nothing of those that do not */
    int64_t witness; /* the last request of a call with no server error yet; 0 once it meets one */
    int64_t witness_ahead;  /* it speaks for requests with no more than this in flight */
    int64_t cured_until_us; /* until then, a retry has lately succeeded */
    bool has_reply;
    bool is_testing; /* the next request goes at once, to see whether it fails too */
    struct quota quota;
    struct backlog backlog;
    struct adaptive_lesson lesson;
};

struct adaptive_job {
    struct retry_job retry; /* first, for retry_by_rules */
    struct gauge_mark marks[UNIT_COUNT];
    int64_t tokens;
    int64_t began_us;
    int64_t first_number;
    int64_t ahead;       /* in flight when it was sent */
    bool follows_itself; /* the request before was its own last attempt */
    bool is_counted;     /* in the first burst */
    bool met_error;      /* of the server's, or a timeout */
    int turns_given_up;
    int pauses_aside;  /* since its last attempt */
    bool failed_alone; /* its last failure had no hint, and was in no run */
    int times_passed;  /* by a later request that succeeded, after such a failure */
    bool overdraws;
};

static inline bool is_bad_prompt(const struct adaptive_job *job) {
    return job->times_passed >= PASSES_OF_A_BAD_PROMPT;
}

void setback_note(const struct retrylab_call *call, const struct retrylab_reply *reply,
                  enum trouble trouble, int64_t hint_us);
