#include "commands/explain/headers.h"

#include <math.h>

enum { LEAST_HEADERS = 10 };

/* In shares of the limiter's size. One miss counts for at most the first. A limiter follows the
 * headers if its mean miss is under the second, and does so as well as the best within the third.
 */
#define LARGEST_MISS 0.1
#define CLOSE_MISS 0.012
#define SAME_MISS 0.0003

static bool has_header(const struct evidence *evidence, size_t i, enum log_meter kind) {
    return evidence->requests[i]->cause == CAUSE_OK && evidence->requests[i]->remaining[kind] >= 0;
}

double stated_limit(const struct evidence *evidence, enum log_meter kind) {
    for (size_t i = evidence->count; i-- > 0;) {
        if (evidence->requests[i]->limit[kind] > 0) {
            return evidence->requests[i]->limit[kind];
        }
    }
    return NAN;
}

static double mean_miss(struct replay *replay, const struct hypothesis *hypothesis,
                        enum log_meter kind) {
    const struct evidence *evidence = replay->evidence;
    replay_run(replay, hypothesis, false);
    double size = hypothesis->burst > 0 ? hypothesis->burst : hypothesis->value;
    double misses = 0;
    double count = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        if (has_header(evidence, i, kind) && !isnan(replay->room[i])) {
            double miss = floor(replay->room[i] + 1e-6) - evidence->requests[i]->remaining[kind];
            misses += fmin(LARGEST_MISS, fabs(miss) / size);
            count++;
        }
    }
    return count >= LEAST_HEADERS ? misses / count : INFINITY;
}

static struct fitted follow(struct replay *replay, struct hypothesis hypothesis,
                            enum log_meter kind) {
    struct fitted best = {
        hypothesis, {mean_miss(replay, &hypothesis, kind)}, hypothesis.value, hypothesis.value};
    for (int pass = 0; hypothesis.window == WINDOW_FIXED && pass < 2; pass++) {
        double from_s = pass ? best.hypothesis.phase_s + 59 : 0;
        for (int step = 0; step < (pass ? 21 : 60); step++) {
            hypothesis.phase_s = fmod(from_s + step * (pass ? 0.1 : 1), 60);
            double miss = mean_miss(replay, &hypothesis, kind);
            if (miss < best.score.cost) {
                best.hypothesis = hypothesis;
                best.score.cost = miss;
            }
        }
    }
    return best;
}

/* A limiter that was ever idle has shown its whole size. */
static double shown_limit(const struct replay *replay, enum log_meter kind) {
    double most = NAN;
    for (size_t i = 0; i < replay->evidence->count; i++) {
        if (has_header(replay->evidence, i, kind)) {
            most = fmax(most, replay->evidence->requests[i]->remaining[kind] + replay->amount[i]);
        }
    }
    return most;
}

/* A bucket of requests can hold less than a minute's worth. The log shows that only if some pause
 * would have refilled a larger one past the most that was ever shown. */
static bool shows_burst(const struct evidence *evidence, double rpm, double shown) {
    for (size_t i = 1; shown <= rpm / 2 && i < evidence->count; i++) {
        double refill = rpm / 60 * (evidence->time_s[i] - evidence->time_s[i - 1]);
        double left = fmax(0, evidence->requests[i - 1]->remaining[LOG_REQUESTS]);
        if (has_header(evidence, i, LOG_REQUESTS) && left + refill >= shown + 1) {
            return true;
        }
    }
    return false;
}

void follow_headers(const struct evidence *evidence, enum log_meter kind,
                    struct families *families) {
    struct meter meters[MOST_METERS];
    size_t count = meters_of(evidence, false, meters);
    double stated = stated_limit(evidence, kind);
    struct fitted *all = families->best;
    size_t tried = 0;
    for (size_t i = 0; i < count; i++) {
        struct replay replay = replay_open(evidence, meters[i]);
        double shown = shown_limit(&replay, kind);
        for (enum window window = 0; (meters[i].key == LIMIT_RPM) == (kind == LOG_REQUESTS) &&
                                     shown > 0 && window < WINDOW_COUNT;
             window++) {
            struct hypothesis hypothesis = {meters[i], window, isnan(stated) ? shown : stated, 60};
            if (window == WINDOW_BUCKET && kind == LOG_REQUESTS &&
                shows_burst(evidence, stated, shown)) {
                hypothesis.burst = shown;
            }
            all[tried++] = follow(&replay, hypothesis, kind);
        }
        replay_free(&replay);
    }
    families->count = tried;
    families_sort(families);
    size_t kept = 0;
    while (kept < tried &&
           all[kept].score.cost < fmin(CLOSE_MISS, 1.5 * all->score.cost + SAME_MISS)) {
        kept++;
    }
    families->count = kept;
}
