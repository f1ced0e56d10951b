/* The waits that a program chooses itself. They are random, so these judges look at many. */
#include "commands/check/judges.h"

#include <math.h>
#include <stdlib.h>

enum {
    PROCESSES_FOR_A_BURST = 6, /* full jitter is rightly quick at times */
    GAPS_WANTED = 4,
    PROCESSES_FOR_NO_JITTER = 3 * CROWD_PROCESSES,
    MOST_PROCESSES = 10 * CROWD_PROCESSES,
    LEAST_SAMPLES = CROWD_PROCESSES - 2,
};

/* A difference below this is noise on any machine. */
#define NOISE_FLOOR_S 0.02

/* In real time, since a fast clock stretches the program's own work into what looks like a pause.
 * For that reason it also leaves out the first gap, which holds imports and the like. */
static int64_t longest_gap_us(const struct probe *probe) {
    int64_t longest_us = 0;
    size_t count = attempt_count(probe);
    for (size_t i = probe->speed > 1; i + 1 < count; i++) {
        longest_us = larger(longest_us, least_gap_after_us(probe, i));
    }
    return (int64_t)((double)longest_us / fmax(1, probe->speed));
}

bool has_paused(const struct probe *probe) {
    return (retried(probe) && longest_gap_us(probe) >= PAUSE_US) || is_over_bound(probe);
}

/* A second opinion in real time is only ever about the pause. */
bool has_shown_outage(const struct probe *probe) {
    return probe->is_second && probe->speed == 1 ? has_paused(probe) : is_over_bound(probe);
}

/* One pause in any process clears the program, so more are started only while there is none. */
static void judge_burst(const struct evidence *evidence, size_t free_retries,
                        struct finding *finding) {
    int64_t longest_us = 0;
    size_t most_retries = 0;
    size_t gaps = 0;
    size_t long_gaps = 0; /* which a busy mock may have made so */
    double speed = fmax(1, evidence->probes[0]->speed);
    for (size_t i = 0; i < evidence->count && longest_us < PAUSE_US; i++) {
        const struct probe *probe = finding->shown = evidence->probes[i];
        if (never_retried(probe, VERDICT_FAIL, finding) ||
            cannot_tell_calls_apart(probe, finding) ||
            (speed == 1 && !has_paused(probe) && is_still_waiting(probe, finding))) {
            return;
        }
        longest_us = larger(longest_us, longest_gap_us(probe));
        for (size_t gap = 0; gap + 1 < attempt_count(probe); gap++, gaps++) {
            long_gaps += gap_after_us(probe, gap) >= PAUSE_US;
        }
        most_retries = (size_t)larger((int64_t)most_retries, (int64_t)attempt_count(probe) - 1);
    }
    if (longest_us >= PAUSE_US) {
        conclude(finding, VERDICT_PASS, "retried, with a pause of %.2f s",
                 seconds_of(longest_us) * speed);
    } else if (most_retries <= free_retries) {
        conclude(finding, VERDICT_PASS, "retried once, as the hint allows");
    } else if (speed > 1 || evidence->count < PROCESSES_FOR_A_BURST) {
        finding->needs_real_time = speed > 1;
        finding->processes_wanted = speed > 1 ? 0 : PROCESSES_FOR_A_BURST;
        conclude(finding, VERDICT_INCONCLUSIVE, "too few processes made a request");
    } else if (3 * long_gaps > gaps) {
        conclude(finding, VERDICT_PASS, "retried, with pauses of about %.2f s",
                 seconds_of(PAUSE_US));
    } else {
        conclude(finding, VERDICT_FAIL,
                 "never paused: in %zu processes, %zu of %zu gaps were under %.0f ms",
                 evidence->count, gaps - long_gaps, gaps, 1000 * seconds_of(PAUSE_US));
        finding->cause = "no-pause";
    }
}

void judge_pause(const struct evidence *evidence, struct finding *finding) {
    judge_burst(evidence, 0, finding);
}

void judge_advised_pause(const struct evidence *evidence, struct finding *finding) {
    judge_burst(evidence, 0, finding);
    soften(finding);
}

void judge_huge_hint(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    int64_t waited_us = probe->stopped_us - attempt_at(probe, 0)->time_us;
    if (!never_retried(probe, VERDICT_PASS, finding)) {
        judge_burst(evidence, 0, finding);
    } else if (!probe->program.exited && waited_us >= probe->trial->lasts_us) {
        conclude(finding, probe->context->max_wait_us >= DAY_US ? VERDICT_PASS : VERDICT_WARN,
                 "was still waiting it out after %.0f minutes", seconds_of(waited_us) / 60);
        finding->holds_at_any_speed = true;
    }
}

void judge_invalid_hint(const struct evidence *evidence, struct finding *finding) {
    const struct observation *first = attempt_at(evidence->probes[0], 0);
    bool means_now = first->hinted && (first->hint_us == 0 || first->hint_us < -DAY_US);
    judge_burst(evidence, means_now ? 1 : 0, finding);
}

bool has_enough_gaps(const struct probe *probe) {
    return attempt_count(probe) > GAPS_WANTED;
}

struct estimate {
    size_t count;
    double mean;
    double margin; /* three standard errors, widened as Student's t is for a small sample */
};

/* Of gap `index` less `times` the first gap, in seconds. */
static struct estimate estimate_of(const struct evidence *evidence, size_t index, double times) {
    struct estimate estimate = {0};
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        const struct probe *probe = evidence->probes[i];
        if (attempt_count(probe) > index + 1) {
            double value =
                seconds_of(gap_after_us(probe, index)) - times * seconds_of(gap_after_us(probe, 0));
            estimate.count++;
            sum += value;
            squares += value * value;
        }
    }
    double count = (double)estimate.count;
    if (estimate.count > 1) {
        estimate.mean = sum / count;
        estimate.margin = 3 * (1 + 3 / (count - 1)) *
                          sqrt(fmax(0, squares - sum * estimate.mean) / (count - 1) / count);
    }
    return estimate;
}

/* How many gaps enough processes showed; with fewer than `needed`, it concludes and returns 0. */
static size_t gaps_seen(const struct evidence *evidence, size_t needed, struct finding *finding) {
    if (cannot_tell_calls_apart(evidence->probes[0], finding)) {
        return 0;
    }
    size_t gaps = 0;
    while (gaps < GAPS_WANTED && estimate_of(evidence, gaps, 0).count >= LEAST_SAMPLES) {
        gaps++;
    }
    if (gaps < needed) {
        const struct probe *probe = evidence->probes[0];
        if (!has_unexplained_requests(probe, finding)) {
            bool gives_up = probe->program.exited && attempt_count(probe) <= needed;
            conclude(finding, gives_up ? VERDICT_SKIP : VERDICT_INCONCLUSIVE,
                     "too few retries to tell by");
        }
        return 0;
    }
    return gaps;
}

void judge_growth(const struct evidence *evidence, struct finding *finding) {
    size_t gaps = gaps_seen(evidence, 2, finding);
    if (!gaps) {
        return;
    }
    size_t longest = 1;
    for (size_t i = 2; i < gaps; i++) {
        longest =
            estimate_of(evidence, i, 0).mean > estimate_of(evidence, longest, 0).mean ? i : longest;
    }
    /* Growth is surely 10% or more; flat is surely under 50%. Between them, look at more. */
    struct estimate above_flat = estimate_of(evidence, longest, 1.1);
    struct estimate above_growth = estimate_of(evidence, longest, 1.5);
    enum verdict verdict = VERDICT_INCONCLUSIVE;
    double noise_s = NOISE_FLOOR_S * evidence->probes[0]->speed;
    if (above_flat.mean - above_flat.margin > noise_s) {
        verdict = VERDICT_PASS;
    } else if (above_growth.mean + above_growth.margin < noise_s) {
        verdict = VERDICT_WARN;
    } else if (evidence->count + CROWD_PROCESSES <= MOST_PROCESSES) {
        finding->processes_wanted = evidence->count + CROWD_PROCESSES;
    }
    conclude(finding, verdict, "over %zu processes, gap 1 averaged %.2f s and gap %zu %.2f s",
             evidence->count, estimate_of(evidence, 0, 0).mean, longest + 1,
             estimate_of(evidence, longest, 0).mean);
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The range of the middle half, which a few late wake-ups do not widen. */
static double spread_s(const struct evidence *evidence, size_t index) {
    int64_t gaps_us[MOST_PROCESSES] = {0};
    int64_t least_us[MOST_PROCESSES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < evidence->count && count < MOST_PROCESSES; i++) {
        if (attempt_count(evidence->probes[i]) > index + 1) {
            least_us[count] = least_gap_after_us(evidence->probes[i], index);
            gaps_us[count++] = gap_after_us(evidence->probes[i], index);
        }
    }
    qsort(gaps_us, count, sizeof *gaps_us, ascending);
    qsort(least_us, count, sizeof *least_us, ascending);
    return seconds_of(larger(0, least_us[count * 3 / 4] - gaps_us[count / 4]));
}

void judge_jitter(const struct evidence *evidence, struct finding *finding) {
    size_t gaps = gaps_seen(evidence, 1, finding);
    if (!gaps) {
        return;
    }
    /* The first gap also holds the work of a first failure, such as imports, so prefer the rest. */
    double widest_s = 0;
    for (size_t i = gaps > 1; i < gaps; i++) {
        widest_s = fmax(widest_s, spread_s(evidence, i));
    }
    double speed = evidence->probes[0]->speed;
    double noise_s =
        speed * fmax(NOISE_FLOOR_S, 3 * seconds_of(evidence->probes[0]->context->noise_us));
    enum verdict verdict = widest_s > noise_s ? VERDICT_PASS : VERDICT_WARN;
    if (widest_s < 2 * noise_s && evidence->count < PROCESSES_FOR_NO_JITTER) {
        finding->processes_wanted = PROCESSES_FOR_NO_JITTER;
    }
    if (verdict == VERDICT_WARN && widest_s > speed * seconds_of(PAUSE_US)) {
        verdict = VERDICT_INCONCLUSIVE; /* the machine is too busy to tell */
    }
    conclude(finding, verdict, "over %zu processes, a gap spread by %.0f ms (noise: %.0f ms)",
             evidence->count, widest_s * 1000, noise_s * 1000);
}
