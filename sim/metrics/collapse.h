/* Tells whether retries tipped a run into an overload that feeds itself. */
#pragma once

#include "mockserver/model/config.h"

enum { MOST_NEIGHBOURS = 16 };

struct collapse_minute {
    int32_t due;
    int32_t ended;
    int32_t lost; /* to a limit's 429, or in a server's queue */
};

/* Start from `{0}`. */
struct collapse_watch {
    struct collapse_minute *minutes;
    size_t capacity;
    int64_t last_due_us;
    int64_t offered[LIMIT_SLICE];   /* what the jobs ask of each limit, once each */
    int64_t unrefused[LIMIT_SLICE]; /* the same, without the jobs lost to a limit's 429 */
    int64_t lost;                   /* to a limit's 429 */
    double slot_share_s;            /* of the server's slots that a job needs, times how long */
    const struct collapse_watch *neighbours[MOST_NEIGHBOURS];
    size_t neighbour_count;
};

void collapse_note_job(struct collapse_watch *watch, const struct request *request, int64_t calls,
                       int64_t due_us, int64_t ended_us, bool lost_to_limit, bool lost_in_queue);

/* Counts the load of other traffic on the same key, which the limits must allow too. */
void collapse_add_neighbour(struct collapse_watch *watch, const struct collapse_watch *other);

/* The most that these amounts, spread over the span, ask of any limit, as a multiple of it. */
double limits_utilisation(const struct limits_config *limits, const int64_t amounts[LIMIT_SLICE],
                          double span_s);

/* When the collapse began, or UNSET. `stuck_since_us` is the end of a spike or an outage from which
 * the run is known not to have recovered, or UNSET. */
int64_t collapse_began_us(const struct collapse_watch *watch, const struct limits_config *limits,
                          int64_t stuck_since_us);

void collapse_free(struct collapse_watch *watch);
