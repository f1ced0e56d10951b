#include "strategies/strays.h"

#include "common/units.h"

#include <math.h>

/* What is believed before any is seen: so many strays in FIRST_REQUESTS. Overloads often come at
 * random, and at high rates. Each failure in a row must lessen the doubt, so a rate is under 1/2.
 */
static const struct {
    double first_count, most_rate;
    int64_t most_trusted; /* more wastes fewer calls on a limit, and is later to notice strays */
} priors[TROUBLE_COUNT] = {
    [REFUSAL] = {0.07, 0.1, 4}, [OVERLOAD] = {1.5, 0.37, 4}, [TIMEOUT] = {0.07, 0.1, 4}};
#define FIRST_REQUESTS 3.7

/* One may be a limit that let the next request through. */
#define STRAYS_TO_KNOW 1.3

/* Strays are remembered for this many minutes' requests, and at least this many requests. */
#define MEMORY_MINUTES 3.0
#define MEMORY_REQUESTS 3000.0

/* A false run may come once in 75 s, plus a minute for each 50 requests a minute: a busy sender
 * can afford a longer test. */
#define MISTAKE_MINUTES 1.25
#define MISTAKE_MINUTES_A_REQUEST 0.02

bool strays_are_a_run(struct strays *strays, enum trouble trouble, int64_t number,
                      double per_minute) {
    double gap = (double)larger(1, number - strays->last_failed);
    if (gap > 1) {
        strays->count += (double)strays->in_doubt;
        strays->in_doubt = 0;
    }
    double kept =
        fmin(1, fmax(MEMORY_REQUESTS, MEMORY_MINUTES * per_minute) / (strays->requests + gap));
    strays->count *= kept;
    strays->requests = kept * (strays->requests + gap);
    if (strays->trusted) {
        strays->trusted--;
        return true;
    }
    double rate = fmin(priors[trouble].most_rate, (strays->count + priors[trouble].first_count) /
                                                      (strays->requests + FIRST_REQUESTS));
    strays->doubt = strays->doubt > 0 ? fmin(1, strays->doubt * 2 * gap * rate) : 1;
    if (strays->doubt == 1 ||
        strays->doubt * (MISTAKE_MINUTES + MISTAKE_MINUTES_A_REQUEST * per_minute) * per_minute >
            1) {
        strays->in_doubt++;
        return false;
    }
    strays->doubt = 0;
    strays->in_doubt = 0;
    strays->trusted = strays->count > STRAYS_TO_KNOW ? 0 : strays->next_trusted;
    strays->next_trusted = smaller(priors[trouble].most_trusted, 2 * strays->trusted + 2);
    return true;
}
