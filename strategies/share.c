#include "strategies/share.h"

#include "common/units.h"

#include <math.h>

#define HOLD 0.92 /* of what was accepted, or of the last share, since a pause lowers the count */
#define CALM_S 40.0
#define CALM_REQUESTS 150
#define LONGEST_CALM_S 260.0
#define CALM_A_KNOWN_S 30

void share_cut(struct share *share, int64_t accepted, int64_t requests, double known_s,
               bool fresh) {
    if (fresh) {
        share->floor_per_s = HOLD * share->per_s;
    }
    double amount = (double)larger(1, accepted);
    share->per_s = fmax(share->floor_per_s, HOLD * amount / 60);
    share->gap_s = amount / (double)larger(1, requests) / share->per_s;
    share->calm_s =
        fmin(fmin(LONGEST_CALM_S, CALM_S + CALM_REQUESTS * share->gap_s), CALM_A_KNOWN_S * known_s);
}

double share_spacing_s(const struct share *share, int64_t sent_us, int64_t cost) {
    if (share->per_s == 0) {
        return 0;
    }
    double spells = seconds_of(larger(0, sent_us - share->since_us)) / share->calm_s;
    double growth = 1 + spells * spells * spells * spells;
    return fmin(60, (double)cost / (share->per_s * growth));
}
