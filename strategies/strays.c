#include "strategies/strays.h"

#include "common/units.h"

#include <math.h>

/* What is believed before any is seen: 0.3 strays in 3 requests. A limit that is learned by mistake
 * in the first seconds is tiny, and does the most harm, so that needs the most proof. */
#define FIRST_STRAYS 0.3
#define FIRST_REQUESTS 3.0
/* Each refusal in a row must at least halve the doubt, or no limit could be told. */
#define MOST_STRAY_RATE 0.25
/* One may be a limit that let the next request through. */
#define STRAYS_TO_KNOW 1.8

/* Strays are remembered for this many minutes' requests, and at least this many requests. */
#define MEMORY_MINUTES 5.0
#define MEMORY_REQUESTS 600.0

/* A false limit may come once in a minute, plus one for each 10 requests a minute: a busy sender
 * can afford a longer test. */
#define MISTAKE_MINUTES 1.0
#define MISTAKE_MINUTES_A_REQUEST 0.1

/* More wastes fewer calls on a limit, and is later to notice that strays have begun. */
enum { MOST_TRUSTED = 4 };

bool strays_meet_limit(struct strays *strays, int64_t number, double per_minute) {
    double gap = (double)larger(1, number - strays->last_refused);
    strays->last_refused = larger(number, strays->last_refused);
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
    double rate =
        fmin(MOST_STRAY_RATE, (strays->count + FIRST_STRAYS) / (strays->requests + FIRST_REQUESTS));
    strays->doubt = strays->doubt > 0 ? fmin(1, strays->doubt * 2 * gap * rate) : 1;
    if (strays->doubt * (MISTAKE_MINUTES + MISTAKE_MINUTES_A_REQUEST * per_minute) * per_minute >
        1) {
        strays->in_doubt++;
        return false;
    }
    strays->doubt = 0;
    strays->in_doubt = 0;
    strays->trusted = strays_are_known(strays) ? 0 : strays->next_trusted;
    strays->next_trusted = smaller(MOST_TRUSTED, 2 * strays->trusted + 2);
    return true;
}

bool strays_are_known(const struct strays *strays) {
    return strays->count > STRAYS_TO_KNOW;
}
