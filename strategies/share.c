#include "strategies/share.h"

#include "common/units.h"

#include <math.h>

/* The part kept of what was accepted. Nearer 1 leaves less of the limit unused, and is refused
 * again sooner. */
#define HOLD 0.92
/* The least kept of the last share, since a pause lowers the count. */
#define LEAST_KEPT 0.75
/* The part of the calm period that each stray takes off, as strays may be what set the share. */
#define CALM_A_STRAY 0.03

/* The calm period is 40 s plus the time of 150 requests, up to 260 s. Each period ends in a
 * refusal, so a longer one wastes fewer calls, and is later to find room that has come free. */
#define CALM_S 40.0
#define CALM_REQUESTS 150
#define LONGEST_CALM_S 260.0

/* It is also at most this many times the process's age, since an early refusal may mean only a
 * small burst allowance. Much less would find that out sooner, but processes that start together
 * would then probe all at once, and waste many calls. */
#define CALM_A_KNOWN_S 30

void share_cut(struct share *share, int64_t accepted, int64_t requests, double known_s,
               bool fresh) {
    if (fresh) {
        share->floor_per_s = LEAST_KEPT * share->per_s;
    }
    double amount = (double)larger(1, accepted);
    share->per_s = fmax(share->floor_per_s, HOLD * amount / 60);
    share->gap_s = amount / (double)larger(1, requests) / share->per_s;
    share->calm_s =
        fmin(fmin(LONGEST_CALM_S, CALM_S + CALM_REQUESTS * share->gap_s), CALM_A_KNOWN_S * known_s);
}

void share_doubt(struct share *share) {
    share->since_us -= (int64_t)(1e6 * CALM_A_STRAY * share->calm_s);
}

double share_spacing_s(const struct share *share, int64_t sent_us, int64_t cost) {
    if (share->per_s == 0) {
        return 0;
    }
    double periods = seconds_of(larger(0, sent_us - share->since_us)) / share->calm_s;
    double growth = 1 + periods * periods * periods * periods;
    return fmin(60, (double)cost / (share->per_s * growth));
}
