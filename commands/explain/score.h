/* How well a limiter accounts for a log: the cost, in nats, of encoding each outcome given the
 * room that the limiter had left (minimum description length; Rissanen, 1978). Lower is better.
 *
 * Requests fall into four zones. With plenty of room, a refusal is a stray one, at a rate that is
 * fitted. With clearly none, an answer is all but impossible. Just above and just below 0 a blurred
 * clock makes either outcome likely, so each has a fitted rate too. Several widths of that edge are
 * tried, since how much the blur matters depends on the traffic. */
#pragma once

#include "commands/explain/hypothesis.h"

struct score {
    double cost;
    double width; /* of the edge that fits best */
};

/* Each is for the hypothesis that was replayed last. */
struct score score_outcomes(const struct replay *replay, const struct hypothesis *hypothesis);

/* Whether request `i` had so little room that a refusal of it is the limiter's. */
bool is_at_limit(const struct replay *replay, const struct hypothesis *hypothesis,
                 struct score score, size_t i);

/* By how much the edge could hide an error in the limit's size. */
double score_doubt(const struct replay *replay, const struct hypothesis *hypothesis,
                   struct score score);

/* What is taken off the cost for hints that agree with the limiter's own waits. */
double score_hints(const struct replay *replay);

/* The cost with no limiter, where refusals come at one rate, or at a higher one for a while. */
double score_without_limit(const struct evidence *evidence);

/* The cost of so many hits and misses at their own rate, with that of stating the rate. */
double bernoulli_cost(double hits, double misses, double least_rate, double most_rate);
