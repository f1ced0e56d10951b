/* The numbers with which one family of limiters fits best.
 *
 * A limiter never serves more than its limit, so the least limit that has room for all that was
 * served is close to the true one. The search starts there, and moves to the least cost. */
#pragma once

#include "commands/explain/score.h"

struct fitted {
    struct hypothesis hypothesis;
    struct score score;
    double low; /* the values that fit about as well */
    double high;
    bool is_stated; /* a header or the user names this value */
};

/* Each finds the value, and the last three one more number: the phase, the burst or the growth. */
struct fitted fit_value(struct replay *replay, struct hypothesis hypothesis);
struct fitted fit_phase(struct replay *replay, struct hypothesis hypothesis);
struct fitted fit_burst(struct replay *replay, struct hypothesis hypothesis);
struct fitted fit_ramp(struct replay *replay, struct hypothesis ramp);

/* Sets `low` and `high`, and moves the value to the roundest between them. */
struct fitted fit_rounded(struct replay *replay, struct fitted best);

/* For a bucket that counts failures. */
struct fitted fit_calibrated(struct replay *replay, struct fitted best);

/* For the hypothesis that was replayed last. */
bool fit_holds_up(const struct replay *replay, const struct fitted *fitted);

/* The least value at which some window would have had room for all that was served. */
double least_limit(const struct evidence *evidence, struct meter meter);
