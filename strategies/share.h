/* A process's share of a limit that it was not told, or that it shares with processes it cannot
 * see, learned from refusals alone.
 *
 * A limit is empty each time that it refuses, so what it accepted between two runs of refusals is
 * its rate; BBR detects a policer in the same way. Once refusals have gone on for most of a minute,
 * the last minute is the better measure. The share is that rate, less its error of counting:
 *
 *   share = rate / (1 + 0.6 x caution / sqrt(1 + calls a minute))
 *
 * It then grows as any ceiling does (ceiling.h). A process that is crowded out counts little, and
 * would grow ever more timid. So it keeps a part of its best minute, and takes its gap from that.
 * A service that was paced under its demand would make the very backlog that keeps the pace. So its
 * best minute counts as three times its usual one.
 *
 * Rate headers outrank what was learned: a process may have 0.8 of the limit, times its own part of
 * what they show as used, and each minute what they show as left in a bucket.
 *
 * Caution is 0 for a grace, in which the SDK would get its calls through, and then rises with the
 * trouble's age. That takes seconds for a bucket with a short hint, most of a minute with no hint
 * or for a service, and minutes for a window.
 *
 * A limit that soon accepts as much again as its first burst is shallow, as nginx's is: it saves no
 * unused room, so caution loses time there, and is slow to grow.
 *
 * A long hint reveals a window, which gives all of its room at once. Calls then go in rounds of a
 * minute from the hint's end, as the plain SDK's would, with no more than the share in each. After
 * a short hint the window is sliding evenly, and they are paced. */
#pragma once

#include "strategies/ceiling.h"
#include "strategies/gauge.h"
#include "strategies/pause.h"

/* Start from `{0}`: no limit is known. */
struct share {
    enum unit unit;
    struct ceiling per_s;
    double gap_s; /* between calls of the usual size */
    bool is_window;
    bool in_rounds;
    bool is_shallow;
    int64_t first_burst; /* accepted in the minute before the first run */
    int64_t until_first; /* and in all */
    double troubled_s;
    double wait_s;          /* the SDK's longest so far */
    double peak_per_minute; /* calls; it fades, to about half */
    int64_t from_us;        /* what is accepted after this is counted over `span_s` */
    double span_s;
};

/* A run of refusals begins, `troubled_s` after the first. The last pause was from `shut_us` to
 * `opened_us`. */
void share_begin(struct share *share, enum unit unit, double troubled_s, int64_t shut_us,
                 int64_t opened_us, int64_t now_us);

/* The run found a service with credit, whose process has run for `age_us`. */
void share_note_service(struct share *share, const struct gauge *requests, int64_t age_us);

/* A refusal of the run has come. One that `sets_no_bound` is counted all the same.
 * Gives the spread to add to the pause. */
double share_learn(struct share *share, struct gauge *gauges, const struct failure_run *run,
                   bool sets_no_bound, int64_t now_us);

/* How long to leave before a call of these costs. */
int64_t share_spacing_us(const struct share *share, const struct gauge *gauges,
                         const int64_t *costs, int64_t now_us);

/* When it fits in a window. */
int64_t share_fits_at_us(const struct share *share, struct gauge *gauges, const int64_t *costs,
                         int64_t now_us);
