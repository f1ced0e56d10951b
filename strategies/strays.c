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
 * can afford a longer test. Each run cuts the pace, so false ones must also be rarer than it lifts,
 * or they would drive it down without end. For the same reason a lasting pace allows for more
 * strays. */
#define MISTAKE_MINUTES 1.25
#define MISTAKE_MINUTES_A_REQUEST 0.02
#define MISTAKE_CALMS 4.0
#define RATE_A_CALM_S 0.001

#define ODDS_OF_A_LIMIT 2000.0
#define WEIGHT_OF_AN_OLD_STREAK 0.1
#define UNHELD_BACKLOG_S 1.0
#define LEAST_HEAVY_RATE 0.2
enum { PASSES_THAT_END_A_SPELL = 25 };
#define SETTLING_US SECOND_US
/* So many successes are assumed, against a rate that is high by chance. */
#define FIRST_PASSES 5.0
#define FIRST_LATE_PASSES 15.0
#define LATE_US (100 * SECOND_US)
#define LATE_BACKLOG_S 90.0
/* A crowd that has slowed down seldom fails so often. */
#define RATE_THAT_NO_PACE_CURES 0.4
/* An overload's share of failures climbs past the first, and the SDK loses calls at the second. */
#define RECENT_OF_AN_OVERLOAD 0.7
#define MOST_RECENT 0.78
#define RECENT_REQUESTS 60.0
/* A sudden one shows sooner in the whole spell. */
#define ODDS_OF_AN_OVERLOAD 2.5

static double late_rate_of(const struct spell *spell) {
    return spell->late_failed / (spell->late_requests + FIRST_LATE_PASSES);
}

static double heavy_rate_of(const struct spell *spell) {
    double after_success = spell->streaks / (spell->passed + FIRST_PASSES);
    double overall = spell->failed / (spell->failed + spell->passed + FIRST_PASSES);
    double likeness = fmin(after_success, overall) / fmax(after_success, overall);
    double squared = likeness * likeness;
    double early_rate = fmax(spell->unheld_rate, after_success * squared * squared);
    double rate =
        fmax(spell->may_be_overload ? 0 : early_rate, fmin(after_success, late_rate_of(spell)));
    return rate > LEAST_HEAVY_RATE && spell->recent < MOST_RECENT ? rate : 0;
}

static bool has_failed(const struct strays *strays, int64_t number) {
    return number > 0 && strays->failures[number % FAILURES_KEPT] == number;
}

static bool is_streak_proof(const struct strays *strays, int64_t number) {
    const struct spell *spell = &strays->spell;
    /* Each streak was a chance of a long one. Among late replies, any could still have grown. */
    double weight = number < strays->last_failed ? 1 : WEIGHT_OF_AN_OLD_STREAK;
    double odds = 1 / (1 + spell->streaks * weight);
    int length = 0;
    while (has_failed(strays, number + 1)) {
        number++;
    }
    while (has_failed(strays, number - length)) {
        length++;
    }
    double others = fmax(0, spell->failed - length);
    double rate = (others + 1) / (others + spell->passed + spell->passed_before + 2);
    while (length--) {
        odds /= rate;
    }
    return odds >= ODDS_OF_A_LIMIT;
}

bool strays_note_failure(struct strays *strays, int64_t number, bool may_be_heavy, int64_t now_us,
                         double backlog_s) {
    struct spell *spell = &strays->spell;
    int64_t passed = number - strays->last_failed - 1; /* below 0 for a late reply */
    int new_streaks =
        (number > 1 && !has_failed(strays, number - 1)) - has_failed(strays, number + 1);
    strays->last_failed = larger(number, strays->last_failed);
    strays->failures[number % FAILURES_KEPT] = number;
    if (passed > PASSES_THAT_END_A_SPELL && now_us >= spell->unsettled_us) {
        *spell = (struct spell){.passed_before = PASSES_THAT_END_A_SPELL, .after = number - 1};
        passed = new_streaks = 0;
    }
    spell->unsettled_us = passed < 0 ? now_us + SETTLING_US : spell->unsettled_us;
    spell->since_us = spell->failed > 0 ? spell->since_us : now_us;
    spell->after = smaller(spell->after, number - 1);
    spell->failed++;
    spell->passed = (double)(strays->last_failed - spell->after) - spell->failed;
    spell->streaks = fmax(0, spell->streaks + may_be_heavy * new_streaks);
    spell->is_proven = is_streak_proof(strays, number);
    /* A late reply has already faded, and its request was counted with a gap. */
    double weight = fmax(0, 1 + (double)smaller(0, passed) / (2 * RECENT_REQUESTS));
    double requests = fmin(RECENT_REQUESTS, (double)larger(0, passed + 1));
    spell->recent += (weight - requests * spell->recent) / RECENT_REQUESTS;
    spell->may_be_overload |= spell->recent > RECENT_OF_AN_OVERLOAD ||
                              spell->failed > ODDS_OF_AN_OVERLOAD * (spell->passed + FIRST_PASSES);
    if (backlog_s < UNHELD_BACKLOG_S) { /* one streak may be a limit's */
        spell->unheld_rate = (spell->streaks - 1) / (spell->passed + 2);
    }
    if (now_us - spell->since_us > LATE_US && backlog_s > LATE_BACKLOG_S) {
        spell->late_failed += may_be_heavy;
        spell->late_requests += requests;
    }
    strays->heavy_rate = heavy_rate_of(spell);
    return fmin(strays->heavy_rate, late_rate_of(spell)) > RATE_THAT_NO_PACE_CURES;
}

bool strays_are_a_run(struct strays *strays, enum trouble trouble, int64_t number,
                      double per_minute, double calm_s, bool needs_proof) {
    double gap = (double)larger(1, number - strays->last_failed);
    if (gap > 1) {
        strays->count += (double)strays->in_doubt;
        strays->in_doubt = 0;
    }
    double kept =
        fmin(1, fmax(MEMORY_REQUESTS, MEMORY_MINUTES * per_minute) / (strays->requests + gap));
    strays->count *= kept;
    strays->requests = kept * (strays->requests + gap);
    if (strays->trusted && strays->heavy_rate == 0) {
        strays->trusted--;
        return true;
    }
    double most_rate =
        fmax(priors[trouble].most_rate, fmin(LEAST_HEAVY_RATE, RATE_A_CALM_S * calm_s));
    double rate = fmin(most_rate, (strays->count + priors[trouble].first_count) /
                                      (strays->requests + FIRST_REQUESTS));
    /* A heavy rate can be over 1/2, and its odds must still be under 1. */
    double heavy = strays->heavy_rate;
    double odds = heavy > 0 ? fmin(2 * heavy, (1 + heavy) / 2) : 2 * rate;
    /* A late reply's gap is to the failure before it. */
    while (number < strays->last_failed && gap < PASSES_THAT_END_A_SPELL &&
           !has_failed(strays, number - (int64_t)gap)) {
        gap++;
    }
    strays->doubt = strays->doubt > 0 ? fmin(1, strays->doubt * gap * odds) : 1;
    bool is_proven = strays->spell.is_proven || strays->spell.may_be_overload;
    double minutes =
        MISTAKE_MINUTES + MISTAKE_CALMS * calm_s / 60 + MISTAKE_MINUTES_A_REQUEST * per_minute;
    if (strays->doubt == 1 || (needs_proof && !is_proven) ||
        strays->doubt * minutes * per_minute > 1) {
        strays->in_doubt += heavy == 0; /* heavy ones are counted in their spell */
        return false;
    }
    strays->doubt = 0;
    strays->in_doubt = 0;
    strays->trusted = strays->count > STRAYS_TO_KNOW ? 0 : strays->next_trusted;
    strays->next_trusted = smaller(priors[trouble].most_trusted, 2 * strays->trusted + 2);
    return true;
}
