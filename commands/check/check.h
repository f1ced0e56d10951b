/* A check is a judge and some scenes. A scene is a situation that the server presents. A probe is
 * one fresh process against one fresh mock, in one scene, aimed at one kind of call: an API, a
 * model and a style. Checks can share a scene's probes. */
#pragma once

#include "mockserver/api/compose.h"
#include "reports/result/result.h"
#include "sim/programs/program.h"
#include "sim/scenario/scenario.h"

enum { MOST_SCENES = 9, POOL_JOBS = 64, CROWD_PROCESSES = 12 };

struct check_options {
    const char *const *command;
    const char *service; /* a shell command for a program that `command` only triggers; or NULL */
    const char *before;  /* a shell command that clears the program's state; or NULL */
    int port;            /* 0: any */
    double speed;        /* the most */
    bool demands_speed;  /* the user gave it, so it is an error if it does not take */
    bool intercepts;
    int64_t max_attempts;
    int64_t max_wait_us; /* giving up on a longer hint is right */
    int64_t patience_us; /* for the first request, and again after it */
    const char *result_file;
    const char *reply_text;
    struct tool_use *tools;
    void (*progress)(size_t done, size_t count);

    /* What fails the build. */
    bool strict;
    struct strings allowed; /* patterns */
    cJSON *baseline;        /* an earlier result, or NULL */
};

/* What the judges know about the program and the machine, besides the probes. */
struct context {
    const struct observer *normal; /* the requests when all goes well; NULL until they are known */
    const struct check_options *options;
    const char *why_real_time; /* what keeps a faster clock from the program, or NULL */
    int64_t noise_us;          /* how late this machine wakes a sleeper */
};

struct probe {
    const struct probe *next; /* for a judge: the next of its scene that made a request */
    const struct scene *scene;
    const struct context *context;
    const struct observation *target; /* the call to judge, in the normal traffic */
    struct observer observer;
    struct program program;
    double speed;
    int64_t stopped_us; /* on the mock's clock */
    bool timed_out;     /* it was ended when --timeout, or the scene's own time, was up */
    bool is_second;     /* a second opinion, at another speed */
    bool sped;          /* its first request came from a process with the faster clock */
    bool result_joined; /* the result file holds the start of the answer twice */
};

struct scene {
    const char *label;
    const char *server;         /* keys of a scenario's `server`, with ' for " */
    const struct scenario *own; /* in place of `server`, for a user's check */
    const char *variable;       /* a NAME=VALUE for the program */
    int processes;              /* 0: 1 */
    int64_t calls;
    bool stream;
    bool unbroken; /* a stream that shows whether the program can read one at all */
    bool slow;     /* starts early, so that the suite ends sooner */

    bool quiet; /* its gaps are short, so in real time only one other process may start meanwhile */

    int64_t lasts_us;        /* a wait too long for real time: the case ends after so much */
    int64_t message_hint_us; /* a hint that is only in words */

    /* Optional: whether it can happen to this call, and which calls get a normal answer anyway. */
    bool (*applies)(const struct observation *target);
    bool (*spares)(const struct probe *probe, uint64_t call);

    /* The clock's speed at the first try; 0 is real time. A faster clock stretches the program's
     * own work too, which must stay small beside the waits that are judged. */
    double most_speed;
    bool real_only; /* never faster: a date needs both clocks to agree, and a pool is busy */

    /* Optional: the process has shown all that the judges need. */
    bool (*enough)(const struct probe *probe);
};

struct ruling {
    enum verdict verdict;
    struct error observed;
    const struct probe *shown; /* whose attempts make the timeline */
    const char *cause;         /* in place of the check's */
    size_t processes_wanted;   /* in all, to be sure */
    bool needs_real_time;      /* the fast clock hid the answer */
    bool holds_at_any_speed;   /* so real time need not confirm it */
};

struct check_spec {
    const char *id;
    const char *expected;
    const char *fix;
    void (*judge)(const struct probe *probe, struct ruling *ruling);
    const struct scene *scenes[MOST_SCENES + 1];
    const char *cause; /* rulings with one cause are shown as one; NULL for a user's check */
    const char *path;  /* the file of a user's check */
    bool only_warns;   /* where the judge would fail it, since it is a matter of opinion */
};

/* Returns true, for the tests below that conclude in their case. */
bool conclude(struct ruling *ruling, enum verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Whether the program worked against a healthy mock, and if not, the likely cause and its cure. */
bool diagnose_connection(const struct probe *probe, bool intercepts, struct error *error);

/* Ends in `{0}`; the first is `connects`. */
extern const struct check_spec built_in_checks[];

/* The attempts of the call that a probe judges: the first of its target's kind. */

/* How often the program sends this probe's first request when all goes well. */
size_t normal_repeats(const struct probe *probe);

/* Whether this is one of the program's usual calls, and not the one that is judged. */
bool is_another_call(const struct probe *probe, uint64_t call);

/* For a program that makes one call, every request to its model; otherwise those just like its
 * first. */
size_t attempt_count(const struct probe *probe);
const struct observation *attempt_at(const struct probe *probe, size_t index);

/* From the reply to attempt `index`, stamped before it was written, to the next attempt. */
int64_t gap_after_us(const struct probe *probe, size_t index);

/* The same, less any time for which the next attempt may have waited for a busy mock. */
int64_t least_gap_after_us(const struct probe *probe, size_t index);

/* Whether some attempt is surely a retry, and not a call that the program makes anyway. */
bool retried(const struct probe *probe);

/* The first request to an API and model that, when all goes well, the program does not use, or not
 * for this prompt. */
const struct observation *first_fallback(const struct probe *probe);

/* If the program retried its fallback, or that got no reply, `view` is the probe from the turn on,
 * to judge alike. */
bool view_retried_fallback(const struct probe *probe, struct probe *view);

/* Each concludes that it cannot judge, and returns true, in its case. */
bool cannot_tell_calls_apart(const struct probe *probe, struct ruling *ruling);
bool ignores_stream(const struct probe *probe, struct ruling *ruling);
bool has_unexplained_requests(const struct probe *probe, struct ruling *ruling);
bool is_still_waiting(const struct probe *probe, struct ruling *ruling);

/* True, with a conclusion, unless the program retried. Giving up earns `verdict`, and a
 * fallback passes. */
bool never_retried(const struct probe *probe, enum verdict verdict, struct ruling *ruling);

/* A busy machine only lengthens gaps, so "early" is proof and "late" is not. Missing evidence is
 * inconclusive, never a pass. */
typedef void judge(const struct probe *probe, struct ruling *ruling);
typedef bool sufficiency(const struct probe *probe);

/* judge_retries.c */
judge judge_connects, judge_retries, judge_error_in_200, judge_same_body, judge_final,
    judge_bad_key, judge_too_large, judge_bounded, judge_exit_status, judge_stacking;
sufficiency retried_bad_key, is_over_bound;

/* judge_waits.c */
judge judge_hint, judge_hint_if_retried, judge_changing_hint, judge_pause, judge_invalid_hint,
    judge_huge_hint, judge_growth, judge_jitter;
sufficiency came_back_early, has_paused, has_shown_outage, has_enough_gaps;

/* judge_answers.c */
judge judge_silence, judge_slow_answer, judge_stream, judge_early_stream_error, judge_stall;

/* judge_pool.c */
judge judge_pool_pause, judge_concurrency, judge_every_call, judge_leak;
sufficiency has_shown_pool_pause, has_shown_concurrency, has_retried_many, has_shown_connections;
bool is_spared_among_many(const struct probe *probe, uint64_t call);

/* judge_own.c */
judge judge_own;
