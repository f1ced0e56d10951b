/* A check is a judge and some scenes. A scene is a situation that the server presents. A probe is
 * one fresh process against one fresh mock, in one scene, aimed at one kind of call: an API, a
 * model and a style. Checks can share a scene's probes. */
#pragma once

#include "sim/programs/program.h"
#include "sim/scenario/scenario.h"

enum { MOST_SCENES = 9, POOL_JOBS = 64 };

/* In order of gravity. Skip: it does not apply. Inconclusive: it does, and evidence is missing. */
enum check_verdict { VERDICT_SKIP, VERDICT_PASS, VERDICT_INCONCLUSIVE, VERDICT_WARN, VERDICT_FAIL };

extern const char *const verdict_names[];

/* What the judges know about the program and the machine, besides the probes. */
struct context {
    const struct observer *normal; /* the requests when all goes well; NULL until they are known */
    int64_t max_attempts;
    int64_t max_wait_us;       /* giving up on a longer hint is right */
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
    bool
        real_only; /* never a faster clock: a date needs both clocks to agree, and a pool is busy */

    /* Optional: the process has shown all that the judges need. */
    bool (*enough)(const struct probe *probe);
};

struct ruling {
    enum check_verdict verdict;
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
};

#define conclude(ruling, conclusion, ...)                                                          \
    ((ruling)->verdict = (conclusion), error_set(&(ruling)->observed, __VA_ARGS__))

/* Whether the program worked against a healthy mock, and if not, the likely cause and its cure. */
bool diagnose_connection(const struct probe *probe, bool intercepts, struct error *error);

/* Ends in `{0}`; the first is `connects`. */
extern const struct check_spec built_in_checks[];
