/* A process's share of a limit that it was not told, or that it shares with processes it cannot
 * see, learned from refusals alone.
 *
 * A refusal sets the share a little under what was accepted in the last 60 s. After t seconds,
 *
 *   rate = share x (1 + (t / calm)^4)
 *
 * so it holds for the calm period and then takes off, to claim what others have left. A slow creep
 * before that would only meet more refusals. The period is longer for a slow sender, who can afford
 * fewer of them. Busy senders meet more refusals, so shares even out.
 *
 * Growth goes by the clock. If it were earned by successes, a slow process would starve. */
#ifndef STRATEGIES_SHARE_H
#define STRATEGIES_SHARE_H

#include <stdbool.h>
#include <stdint.h>

/* Start from `{0}`: no limit is known. */
struct share {
    double per_s; /* in requests or in tokens, as the caller counts */
    double floor_per_s;
    double gap_s;  /* between requests of the usual size */
    double calm_s; /* until the rate takes off */
    int64_t since_us;
};

/* `accepted` is the last minute's amount, and `requests` how many that was. `known_s` is how
 * long the server has been watched: a share learned early is soon doubted. Refusals of requests
 * that were already in flight are not `fresh`: they correct the count, but do not cut again. */
void share_cut(struct share *share, int64_t accepted, int64_t requests, double known_s, bool fresh);

/* A stray refusal has come. */
void share_doubt(struct share *share);

/* How long to leave before a request of this cost, after one at `sent_us`. */
double share_spacing_s(const struct share *share, int64_t sent_us, int64_t cost);

#endif
