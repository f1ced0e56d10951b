#include "commands/explain/evidence.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* The search takes time in proportion to the rows, and a window shows only over several minutes. */
enum { USUAL_ROWS = 15000, MOST_ROWS = 120000 };
#define SHORTEST_STRETCH_US (8 * MINUTE_US)

/* A limiter's state is forgotten in a minute, and how the refusals began says the most about it. */
#define LEAD_UP_US (3 * MINUTE_US)

/* Every fifth block is held out. Its length is no divisor of a minute, so all phases are. */
#define BLOCK_US (7 * SECOND_US)
enum { BLOCKS_A_CYCLE = 5 };

#define LEAST_BLUR_S 0.1

static size_t stretch_end(const struct log *log, size_t first) {
    size_t end = (size_t)smaller((int64_t)log->count, (int64_t)first + USUAL_ROWS);
    while (end < log->count && end - first < MOST_ROWS &&
           log->requests[end].time_us - log->requests[first].time_us < SHORTEST_STRETCH_US) {
        end++;
    }
    return end;
}

/* The lead-up to the episode with the most refusals. */
static size_t stretch_start(const struct log *log, struct scope focus) {
    size_t best = 0;
    size_t most = 0;
    size_t onset = 0;
    size_t refusals = 0;
    int64_t last_us = -NEVER_US;
    for (size_t i = 0; log->count > USUAL_ROWS && i < log->count; i++) {
        const struct log_request *request = &log->requests[i];
        if (!is_refused(request) || !in_scope(focus, request)) {
            continue;
        }
        if (request->time_us - last_us > LEAD_UP_US) {
            onset = i;
            refusals = 0;
        }
        last_us = request->time_us;
        if (++refusals > most) {
            most = refusals;
            best = onset;
        }
    }
    size_t first = best;
    while (first > 0 && best - first < MOST_ROWS / 2 &&
           log->requests[best].time_us - log->requests[first - 1].time_us < LEAD_UP_US) {
        first--;
    }
    return first;
}

bool is_held_out(const struct log_request *request) {
    return request->time_us / BLOCK_US % BLOCKS_A_CYCLE == BLOCKS_A_CYCLE - 1;
}

static struct evidence gather(const struct log *log, struct scope scope, struct scope focus,
                              size_t first, size_t end) {
    struct evidence evidence = {.requests = allocate(end - first, sizeof(struct log_request *)),
                                .time_s = allocate(end - first, sizeof(double)),
                                .role = allocate(end - first, sizeof(uint8_t)),
                                .blur_s = fmax(LEAST_BLUR_S, seconds_of(log->tick_us) / 2)};
    int64_t shortest_hint_us = NEVER_US;
    int64_t longest_hint_us = 0;
    for (const struct log_request *request = log->requests + first; request < log->requests + end;
         request++) {
        if (!in_scope(scope, request)) {
            continue;
        }
        bool tells =
            in_scope(focus, request) && (request->cause == CAUSE_OK || is_refused(request));
        evidence.requests[evidence.count] = request;
        evidence.time_s[evidence.count] = seconds_of(request->time_us);
        evidence.role[evidence.count++] = !tells                 ? UNSCORED
                                          : is_held_out(request) ? HELD_OUT
                                                                 : SCORED;
        if (is_refused(request) && request->hint_us >= 0) {
            shortest_hint_us = smaller(shortest_hint_us, request->hint_us);
            longest_hint_us = larger(longest_hint_us, request->hint_us);
        }
    }
    evidence.hints_vary = longest_hint_us - shortest_hint_us >= 2 * SECOND_US;
    return evidence;
}

struct evidence evidence_gather(const struct log *log, struct scope scope, struct scope focus) {
    size_t first = stretch_start(log, focus);
    return gather(log, scope, focus, first, stretch_end(log, first));
}

struct evidence evidence_of_all(const struct log *log) {
    return gather(log, (struct scope){-1, -1}, (struct scope){-1, -1}, 0, log->count);
}

void evidence_free(struct evidence *evidence) {
    free((void *)evidence->requests);
    free(evidence->time_s);
    free(evidence->role);
}

size_t first_refusal(const struct evidence *evidence) {
    size_t first = 0;
    while (first + 1 < evidence->count && !is_refused(evidence->requests[first])) {
        first++;
    }
    return first;
}
