/* A limiter that may have been behind a log, and the room that it would have left each request.
 *
 * The state follows the log's own outcomes, not the limiter's: a request that was served is charged
 * even if there was no room for it. So one wrong guess does not spoil all that come after, and the
 * room can go below 0, which the simulator's limiters never let it. */
#include "commands/explain/hypothesis.h"

#include "common/memory.h"
#include "mockserver/model/limit_set.h"

#include <math.h>
#include <stdlib.h>

struct request request_of(const struct log_request *logged, const struct dialect *dialect) {
    int64_t output = larger(0, logged->output_tokens);
    return (struct request){.dialect = dialect,
                            .input_tokens = larger(0, logged->input_tokens),
                            .output_tokens = output,
                            .max_tokens = logged->max_tokens < 0 ? output : logged->max_tokens};
}

double meter_amount(struct meter meter, const struct log_request *logged) {
    struct request request = request_of(logged, meter.dialect);
    return (double)limit_amount(meter.key, &request);
}

struct replay replay_open(const struct evidence *evidence, struct meter meter) {
    size_t count = evidence->count;
    struct replay replay = {evidence,
                            meter,
                            allocate(count, sizeof(double)),
                            allocate(count + 1, sizeof(double)),
                            .nearby = allocate(count, sizeof(double)),
                            .room = allocate(count, sizeof(double)),
                            .wait_s = allocate(count, sizeof(double))};
    for (size_t i = 0; i < count; i++) {
        bool counts = evidence->requests[i]->cause == CAUSE_OK || meter.count_failed;
        replay.amount[i] = meter_amount(meter, evidence->requests[i]);
        replay.charged[i + 1] = replay.charged[i] + (counts ? replay.amount[i] : 0);
        replay.mean_amount += replay.amount[i] / (double)count;
    }
    const double *time_s = evidence->time_s;
    for (size_t i = 0, first = 0, end = 0; i < count; i++) {
        while (time_s[first] < time_s[i] - 2 * evidence->blur_s) {
            first++;
        }
        while (end < count && time_s[end] <= time_s[i] + 2 * evidence->blur_s) {
            end++;
        }
        replay.nearby[i] =
            replay.charged[end] - replay.charged[i + 1] + replay.charged[i] - replay.charged[first];
    }
    return replay;
}

void replay_free(struct replay *replay) {
    free(replay->amount);
    free(replay->charged);
    free(replay->nearby);
    free(replay->room);
    free(replay->wait_s);
}

static void replay_bucket(struct replay *replay, const struct hypothesis *hypothesis) {
    const struct evidence *evidence = replay->evidence;
    double size = hypothesis_size(hypothesis);
    double per_s = hypothesis->value / 60;
    double level = size;
    bool is_unknown = hypothesis->starts_empty;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct log_request *request = evidence->requests[i];
        level += i ? per_s * (evidence->time_s[i] - evidence->time_s[i - 1]) : 0;
        level = level < size ? level : size;
        if (is_unknown && is_refused(request)) {
            level = replay->amount[i] / 2;
            is_unknown = false;
        }
        replay->room[i] = level - replay->amount[i];
        if (request->cause == CAUSE_OK) {
            level -= replay->amount[i];
        } else if (replay->meter.count_failed && level > 0) {
            level = level > 1 ? level - 1 : 0;
        }
        replay->wait_s[i] = (replay->amount[i] - level) / per_s;
    }
}

/* When enough of what was charged up to request `i` has left the window for it to fit. */
static double sliding_wait_s(const struct replay *replay, size_t first, size_t i, double size,
                             double period_s) {
    double must_leave = replay->charged[i + 1] + replay->amount[i] - size;
    size_t last = i;
    while (first < last) {
        size_t middle = first + (last - first) / 2;
        bool is_enough = replay->charged[middle + 1] >= must_leave;
        first = is_enough ? first : middle + 1;
        last = is_enough ? middle : last;
    }
    return replay->evidence->time_s[first] + period_s - replay->evidence->time_s[i];
}

static void replay_sliding(struct replay *replay, const struct hypothesis *hypothesis,
                           bool with_waits) {
    const double *time_s = replay->evidence->time_s;
    const double *charged = replay->charged;
    double least = hypothesis_size(hypothesis);
    for (size_t i = 0, first = 0, earlier = 0; i < replay->evidence->count; i++) {
        while (time_s[first] <= time_s[i] - hypothesis->period_s + 1e-7) {
            first++;
        }
        while (hypothesis->growth > 0 && time_s[earlier] <= time_s[i] - 120) {
            earlier++;
        }
        double grown = hypothesis->growth * (charged[first] - charged[earlier]);
        double size = least > grown ? least : grown;
        replay->room[i] = size - (charged[i] - charged[first]) - replay->amount[i];
        if (with_waits) {
            replay->wait_s[i] = sliding_wait_s(replay, first, i, size, hypothesis->period_s);
        }
    }
}

/* Retries gather at the end of a window, where a blurred clock can put them on the wrong side. So
 * near the end of one that has refused, the outcome says which side a request was on, and cannot
 * also be evidence for the window. */
static void replay_fixed(struct replay *replay, const struct hypothesis *hypothesis) {
    const struct evidence *evidence = replay->evidence;
    double period_s = hypothesis->period_s;
    double size = hypothesis_size(hypothesis);
    double near_s = fmin(period_s / 10, 0.15 + 2 * evidence->blur_s);
    double start_s = evidence->time_s[0];
    double end_s = start_s + period_s - fmod(start_s + hypothesis->phase_s, period_s);
    double used = 0;
    double next_used = 0;
    bool has_refused = false;
    for (size_t i = 0; i < evidence->count; i++) {
        double now_s = evidence->time_s[i];
        if (now_s >= end_s + (has_refused ? near_s : 0)) {
            double periods = floor((now_s - end_s) / period_s) + 1;
            end_s = hypothesis->is_anchored && next_used == 0 ? now_s + period_s
                                                              : end_s + periods * period_s;
            used = periods == 1 ? next_used : 0;
            next_used = 0;
            has_refused = false;
        }
        bool refused = is_refused(evidence->requests[i]);
        bool is_next = has_refused && !refused && now_s >= end_s - near_s;
        double *count = is_next ? &next_used : &used;
        replay->room[i] =
            has_refused && now_s >= end_s - near_s ? NAN : size - *count - replay->amount[i];
        replay->wait_s[i] = end_s - now_s;
        *count += replay->charged[i + 1] - replay->charged[i];
        has_refused |= refused;
    }
}

/* As HAProxy and many gateways count, to keep two numbers in place of every request's time. */
static void replay_estimate(struct replay *replay, const struct hypothesis *hypothesis) {
    const struct evidence *evidence = replay->evidence;
    double period_s = hypothesis->period_s;
    double start_s =
        evidence->time_s[0] - fmod(evidence->time_s[0] + hypothesis->phase_s, period_s);
    double used = 0;
    double used_before = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        if (evidence->time_s[i] >= start_s + period_s) {
            double periods = floor((evidence->time_s[i] - start_s) / period_s);
            start_s += periods * period_s;
            used_before = periods == 1 ? used : 0;
            used = 0;
        }
        double share_left = 1 - (evidence->time_s[i] - start_s) / period_s;
        replay->room[i] =
            hypothesis_size(hypothesis) - used - used_before * share_left - replay->amount[i];
        replay->wait_s[i] =
            used_before > 0 ? -replay->room[i] / used_before * period_s : share_left * period_s;
        used += replay->charged[i + 1] - replay->charged[i];
    }
}

void replay_run(struct replay *replay, const struct hypothesis *hypothesis, bool with_waits) {
    if (hypothesis->window == WINDOW_BUCKET) {
        replay_bucket(replay, hypothesis);
    } else if (hypothesis->is_estimated) {
        replay_estimate(replay, hypothesis);
    } else if (hypothesis->window == WINDOW_SLIDING) {
        replay_sliding(replay, hypothesis, with_waits);
    } else {
        replay_fixed(replay, hypothesis);
    }
}

/* The part of a log that limiters are fitted to: the requests that share a limit, over a stretch
 * that is long enough to show it and short enough to search. */

/* The search takes time in proportion to the rows, and a window shows only over several minutes. */
enum { USUAL_ROWS = 15000, MOST_ROWS = 120000 };
#define SHORTEST_STRETCH_US (8 * MINUTE_US)

/* A limiter's state is forgotten in a minute, and how the refusals began says the most about it. */
#define LEAD_UP_US (3 * MINUTE_US)

/* Every fifth block is held out. Its length is no divisor of a minute, so all phases are. */
#define BLOCK_US (7 * SECOND_US)
enum { BLOCKS_A_CYCLE = 5 };

#define LEAST_BLUR_S 0.1

/* The lead-up to the episode with the most refusals. */
static size_t stretch_start(const struct log *log, struct log_scope focus) {
    size_t best = 0;
    size_t most = 0;
    size_t onset = 0;
    size_t refusals = 0;
    int64_t last_us = -NEVER_US;
    while (log->count > USUAL_ROWS && !in_scope(focus, &log->requests[best])) { /* without any */
        best++;
    }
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

static struct evidence gather(const struct log *log, struct log_scope scope, struct log_scope focus,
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
        if (!evidence.count || !is_refused(evidence.requests[evidence.first_refusal])) {
            evidence.first_refusal = evidence.count;
        }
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

struct evidence evidence_gather(const struct log *log, struct log_scope scope,
                                struct log_scope focus) {
    size_t first = stretch_start(log, focus);
    size_t end = (size_t)smaller((int64_t)log->count, (int64_t)first + USUAL_ROWS);
    while (end < log->count && end - first < MOST_ROWS &&
           log->requests[end].time_us - log->requests[first].time_us < SHORTEST_STRETCH_US) {
        end++;
    }
    return gather(log, scope, focus, first, end);
}

struct evidence evidence_of_all(const struct log *log) {
    return gather(log, (struct log_scope){-1, -1}, (struct log_scope){-1, -1}, 0, log->count);
}

void evidence_free(struct evidence *evidence) {
    free((void *)evidence->requests);
    free(evidence->time_s);
    free(evidence->role);
}
