#include "strategies/permits.h"

#include "strategies/trailing.h"

#include <math.h>

#define FIRST_PERMITS 16.0
#define PERMITS_A_SECOND 100.0
/* Leaves the rest for the answer itself, and for a server that slows down. */
#define SHARE_OF_TIMEOUT 0.4

/* In successes or seconds. A shorter period finds new room sooner, and meets more overloads. */
#define FIRST_PERIOD 10.0
#define PERIOD_GROWTH 4.0
#define LONGEST_PERIOD 150.0

double permits_allowed(struct permits *permits, int64_t now_us, int64_t age_us,
                       int64_t timeout_us) {
    double quickest_s = seconds_of(permits->quickest_us ? permits->quickest_us : age_us);
    double timeout_s = seconds_of(permits->timeout_us ? permits->timeout_us : timeout_us);
    double per_s =
        (double)trailing_sum(&permits->answers, now_us) / fmax(1, fmin(60, seconds_of(age_us)));
    double most = fmax(permits->timeout_us ? 1 : FIRST_PERMITS + PERMITS_A_SECOND * quickest_s,
                       per_s * fmax(SHARE_OF_TIMEOUT * timeout_s, 2 * quickest_s));
    if (!permits->capacity) {
        return most;
    }
    double periods =
        fmax((double)permits->successes, seconds_of(now_us - permits->met_us)) / permits->period;
    return fmin(most, (double)permits->capacity + periods * periods * periods * periods);
}

void permits_note_answer(struct permits *permits, int64_t now_us, int64_t took_us) {
    took_us = larger(1, took_us);
    permits->quickest_us = permits->quickest_us ? smaller(permits->quickest_us, took_us) : took_us;
    permits->successes++;
    history_add(&permits->answers, now_us, 1);
}

void permits_note_capacity(struct permits *permits, int64_t now_us, int64_t held) {
    if (!permits->capacity) {
        permits->period = FIRST_PERIOD;
    } else if ((double)permits->successes >= permits->period) {
        permits->period = fmin(LONGEST_PERIOD, PERIOD_GROWTH * permits->period);
    }
    permits->capacity = held;
    permits->met_us = now_us;
    permits->successes = 0;
}
