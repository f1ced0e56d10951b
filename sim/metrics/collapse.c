#include "sim/metrics/collapse.h"

#include "common/memory.h"
#include "mockserver/model/limit_set.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_MINUTES = 3 };

/* A load that fits can be this far over the limits for a few minutes by chance. */
#define CHANCE_PEAK 1.05

/* A job belongs to the minute in which it ended. By the minute in which it was due, the last
 * arrivals would look healthy only because the traffic behind them stops. */
void collapse_note_job(struct collapse_watch *watch, const struct request *request, int64_t calls,
                       int64_t due_us, int64_t ended_us, bool lost_to_limit, bool lost_in_queue) {
    size_t minute = (size_t)(ended_us / MINUTE_US);
    if (minute >= watch->capacity) {
        watch->minutes =
            grow_array(watch->minutes, &watch->capacity, minute + 1, sizeof *watch->minutes);
    }
    watch->minutes[due_us / MINUTE_US].due++;
    watch->minutes[minute].ended++;
    watch->lost += lost_to_limit;
    watch->minutes[minute].lost += lost_to_limit || lost_in_queue;
    watch->last_due_us = larger(watch->last_due_us, due_us);
#pragma GCC unroll LIMIT_SLICE
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        int64_t amount = calls * limit_amount(limit, request);
        watch->offered[limit] += amount;
        watch->unrefused[limit] += lost_to_limit ? 0 : amount;
    }
}

void collapse_add_neighbour(struct collapse_watch *watch, const struct collapse_watch *other) {
    watch->neighbours[watch->neighbour_count++] = other;
}

double limits_utilisation(const struct limits_config *limits, const int64_t amounts[LIMIT_SLICE],
                          double span_s) {
    double most = 0;
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        if (limits->size[limit] != UNSET) {
            double periods = span_s / seconds_of(limit_period_us(limit));
            most = fmax(most, (double)amounts[limit] / ((double)limits->size[limit] * periods));
        }
    }
    return most;
}

/* Of the jobs that were due in these minutes, neighbours' included. */
static double utilisation_during(const struct collapse_watch *watch,
                                 const struct limits_config *limits, size_t first, size_t end) {
    int64_t offered[LIMIT_SLICE] = {0};
    double slots_s = 0;
    for (size_t i = 0; i <= watch->neighbour_count; i++) {
        const struct collapse_watch *each = i ? watch->neighbours[i - 1] : watch;
        double due[2] = {0}; /* in all, and in these minutes */
        for (size_t minute = 0; minute < each->capacity; minute++) {
            due[0] += each->minutes[minute].due;
            due[1] += minute >= first && minute < end ? each->minutes[minute].due : 0;
        }
        slots_s += due[1] * each->slot_share_s;
        for (enum limit limit = 0; due[0] > 0 && limit < LIMIT_SLICE; limit++) {
            offered[limit] += llround((double)each->offered[limit] * due[1] / due[0]);
        }
    }
    double span_s = 60.0 * (double)(end - first);
    return fmax(slots_s / span_s, limits_utilisation(limits, offered, span_s));
}

int64_t collapse_began_us(const struct collapse_watch *watch, const struct limits_config *limits,
                          int64_t stuck_since_us) {
    int64_t began_us = UNSET;
    int64_t bad_minutes = 0;
    /* The last arrival of a load of whole minutes comes just before its end. */
    size_t end = (size_t)((watch->last_due_us + 5 * SECOND_US) / MINUTE_US);
    size_t after = (size_t)divide_up(larger(0, stuck_since_us), MINUTE_US);
    if (stuck_since_us != UNSET && after < end &&
        utilisation_during(watch, limits, after, end) < 1) {
        return stuck_since_us;
    }
    for (int64_t minute = (int64_t)end - 1; minute >= 0; minute--) {
        const struct collapse_minute *jobs = &watch->minutes[minute];
        if (jobs->ended && 2 * jobs->lost <= jobs->ended) {
            break;
        }
        if (jobs->ended) {
            bad_minutes++;
            began_us = minute * MINUTE_US;
        }
    }
    return bad_minutes >= LEAST_MINUTES && utilisation_during(watch, limits, 0, end) < 1 &&
                   utilisation_during(watch, limits, (size_t)(began_us / MINUTE_US), end) <
                       CHANCE_PEAK
               ? began_us
               : UNSET;
}

void collapse_free(struct collapse_watch *watch) {
    free(watch->minutes);
}
