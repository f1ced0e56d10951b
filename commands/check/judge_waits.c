/* The waits between attempts: first those that a hint asks for. */
#include "commands/check/check.h"

#include "common/statistics.h"

#include <math.h>

/* Under libfaketime a sleep is rounded to real milliseconds. */
static int64_t grace_us(const struct probe *probe) {
    return HINT_GRACE_US + (probe->speed > 1 ? (int64_t)(probe->speed * 2000) : 0);
}

static int64_t hint_of(const struct probe *probe, const struct observation *refusal) {
    if (probe->scene->message_hint_us) {
        return refusal == probe->observer.observations ? probe->scene->message_hint_us : 0;
    }
    return refusal->hinted ? refusal->hint_us : 0;
}

/* Whether an attempt that is surely a retry came before a hint's end. */
static bool was_early(const struct probe *probe, struct ruling *ruling) {
    size_t repeats = normal_repeats(probe);
    size_t count = attempt_count(probe);
    for (size_t i = 1; i < count; i++) {
        const struct observation *attempt = attempt_at(probe, i);
        const struct observation *refusal = attempt_at(probe, repeats > 1 ? 0 : i - 1);
        int64_t hint_us = hint_of(probe, refusal);
        int64_t waited_us = attempt->time_us - refusal->time_us;
        if ((i >= repeats || attempt->sdk_retry > 0) && waited_us < hint_us - grace_us(probe)) {
            ruling->cause = "hint";
            return conclude(ruling, VERDICT_FAIL, "told to wait %.2f s, it came back after %.2f s",
                            seconds_of(hint_us), seconds_of(waited_us));
        }
    }
    return false;
}

bool came_back_early(const struct probe *probe) {
    return was_early(probe, &(struct ruling){0});
}

static void pass_wait(const struct probe *probe, size_t index, struct ruling *ruling) {
    if (!cannot_tell_calls_apart(probe, ruling)) {
        conclude(ruling, VERDICT_PASS, "told to wait %.2f s, it waited %.2f s",
                 seconds_of(hint_of(probe, attempt_at(probe, index))),
                 seconds_of(gap_after_us(probe, index)));
    }
}

static void judge_wait(const struct probe *probe, enum verdict for_giving_up,
                       struct ruling *ruling) {
    if (!was_early(probe, ruling) && !never_retried(probe, for_giving_up, ruling)) {
        pass_wait(probe, 0, ruling);
    }
}

void judge_hint(const struct probe *probe, struct ruling *ruling) {
    bool too_long = hint_of(probe, attempt_at(probe, 0)) > probe->context->options->max_wait_us;
    judge_wait(probe, too_long ? VERDICT_PASS : VERDICT_FAIL, ruling);
}

/* Whether the status is retried at all is another check's matter. */
void judge_hint_if_retried(const struct probe *probe, struct ruling *ruling) {
    judge_wait(probe, VERDICT_SKIP, ruling);
}

void judge_changing_hint(const struct probe *probe, struct ruling *ruling) {
    if (was_early(probe, ruling)) {
        return;
    }
    size_t count = attempt_count(probe);
    for (size_t i = 1; i + 1 < count; i++) {
        if (attempt_at(probe, i)->hint_us > attempt_at(probe, 0)->hint_us) {
            pass_wait(probe, i, ruling);
            return;
        }
    }
    if (!is_still_waiting(probe, ruling) && !has_unexplained_requests(probe, ruling)) {
        conclude(ruling, VERDICT_SKIP, "no retry followed the second hint");
    }
}

/* The waits that a program chooses itself. They are random, so these judges look at many. */

enum {
    PROCESSES_FOR_A_BURST = 6, /* full jitter is rightly quick at times */
    GAPS_WANTED = 4,
    PROCESSES_FOR_NO_JITTER = 3 * CROWD_PROCESSES,
    MOST_PROCESSES = 10 * CROWD_PROCESSES,
    LEAST_SAMPLES = CROWD_PROCESSES - 2,
};

/* Under this, a gap is no pause. */
#define PAUSE_US (100 * MILLISECOND_US)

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

static size_t crowd_size(const struct probe *first) {
    return first ? 1 + crowd_size(first->next) : 0;
}

/* One pause in any process clears the program, so more are started only while there is none. */
static void judge_burst(const struct probe *first, size_t free_retries, struct ruling *ruling) {
    int64_t longest_us = 0;
    size_t most_retries = 0;
    size_t gaps = 0;
    size_t long_gaps = 0; /* which a busy mock may have made so */
    double speed = fmax(1, first->speed);
    for (const struct probe *probe = first; probe && longest_us < PAUSE_US; probe = probe->next) {
        ruling->shown = probe;
        if (never_retried(probe, VERDICT_FAIL, ruling) || cannot_tell_calls_apart(probe, ruling) ||
            (speed == 1 && !has_paused(probe) && is_still_waiting(probe, ruling))) {
            return;
        }
        longest_us = larger(longest_us, longest_gap_us(probe));
        for (size_t gap = 0; gap + 1 < attempt_count(probe); gap++, gaps++) {
            long_gaps += gap_after_us(probe, gap) >= PAUSE_US;
        }
        most_retries = (size_t)larger((int64_t)most_retries, (int64_t)attempt_count(probe) - 1);
    }
    if (longest_us >= PAUSE_US) {
        conclude(ruling, VERDICT_PASS, "retried, with a pause of %.2f s",
                 seconds_of(longest_us) * speed);
    } else if (most_retries <= free_retries) {
        conclude(ruling, VERDICT_PASS, "retried once, as the hint allows");
    } else if (speed > 1 || crowd_size(first) < PROCESSES_FOR_A_BURST) {
        ruling->needs_real_time = speed > 1;
        ruling->processes_wanted = speed > 1 ? 0 : PROCESSES_FOR_A_BURST;
        conclude(ruling, VERDICT_INCONCLUSIVE, "too few processes made a request");
    } else if (3 * long_gaps > gaps) {
        conclude(ruling, VERDICT_PASS, "retried, with pauses of about %.2f s",
                 seconds_of(PAUSE_US));
    } else {
        conclude(ruling, VERDICT_FAIL,
                 "never paused: in %zu processes, %zu of %zu gaps were under %.0f ms",
                 crowd_size(first), gaps - long_gaps, gaps, 1000 * seconds_of(PAUSE_US));
        ruling->cause = "no-pause";
    }
}

void judge_pause(const struct probe *probe, struct ruling *ruling) {
    judge_burst(probe, 0, ruling);
}

void judge_huge_hint(const struct probe *probe, struct ruling *ruling) {
    int64_t waited_us = probe->stopped_us - attempt_at(probe, 0)->time_us;
    if (!never_retried(probe, VERDICT_PASS, ruling)) {
        judge_burst(probe, 0, ruling);
    } else if (!probe->program.exited && waited_us >= probe->scene->lasts_us) {
        conclude(ruling,
                 probe->context->options->max_wait_us >= DAY_US ? VERDICT_PASS : VERDICT_WARN,
                 "was still waiting it out after %.0f minutes", seconds_of(waited_us) / 60);
        ruling->holds_at_any_speed = true;
    }
}

void judge_invalid_hint(const struct probe *probe, struct ruling *ruling) {
    const struct observation *reply = attempt_at(probe, 0);
    bool means_now = reply->hinted && (reply->hint_us == 0 || reply->hint_us < -DAY_US);
    judge_burst(probe, means_now ? 1 : 0, ruling);
}

bool has_enough_gaps(const struct probe *probe) {
    return attempt_count(probe) > GAPS_WANTED;
}

/* Of gap `index` less `times` the first gap, in seconds. */
static struct sample sample_of(const struct probe *first, size_t index, double times) {
    struct sample sample = {0};
    for (const struct probe *probe = first; probe; probe = probe->next) {
        if (attempt_count(probe) > index + 1) {
            sample_add(&sample, seconds_of(gap_after_us(probe, index)) -
                                    times * seconds_of(gap_after_us(probe, 0)));
        }
    }
    return sample;
}

/* Three standard errors, widened as Student's t is for a small sample. */
static double margin_of(struct sample sample) {
    double count = (double)sample.count;
    return 3 * (1 + 3 / (count - 1)) * sqrt(sample.squares / (count - 1) / count);
}

/* How many gaps enough processes showed; with fewer than `needed`, it concludes and returns 0. */
static size_t gaps_seen(const struct probe *first, size_t needed, struct ruling *ruling) {
    if (cannot_tell_calls_apart(first, ruling)) {
        return 0;
    }
    size_t gaps = 0;
    while (gaps < GAPS_WANTED && sample_of(first, gaps, 0).count >= LEAST_SAMPLES) {
        gaps++;
    }
    if (gaps < needed && !has_unexplained_requests(first, ruling)) {
        bool gives_up = first->program.exited && attempt_count(first) <= needed;
        conclude(ruling, gives_up ? VERDICT_SKIP : VERDICT_INCONCLUSIVE,
                 "too few retries to tell by");
    }
    return gaps < needed ? 0 : gaps;
}

void judge_growth(const struct probe *first, struct ruling *ruling) {
    size_t gaps = gaps_seen(first, 2, ruling);
    if (!gaps) {
        return;
    }
    size_t longest = 1;
    for (size_t i = 2; i < gaps; i++) {
        longest = sample_of(first, i, 0).mean > sample_of(first, longest, 0).mean ? i : longest;
    }
    /* Growth is surely 10% or more; flat is surely under 50%. Between them, look at more. */
    struct sample above_flat = sample_of(first, longest, 1.1);
    struct sample above_growth = sample_of(first, longest, 1.5);
    enum verdict verdict = VERDICT_INCONCLUSIVE;
    double noise_s = NOISE_FLOOR_S * first->speed;
    if (above_flat.mean - margin_of(above_flat) > noise_s) {
        verdict = VERDICT_PASS;
    } else if (above_growth.mean + margin_of(above_growth) < noise_s) {
        verdict = VERDICT_WARN;
    } else if (crowd_size(first) + CROWD_PROCESSES <= MOST_PROCESSES) {
        ruling->processes_wanted = crowd_size(first) + CROWD_PROCESSES;
    }
    conclude(ruling, verdict, "over %zu processes, gap 1 averaged %.2f s and gap %zu %.2f s",
             crowd_size(first), sample_of(first, 0, 0).mean, longest + 1,
             sample_of(first, longest, 0).mean);
}

/* The range of the middle half, which a few late wake-ups do not widen. */
static double spread_s(const struct probe *first, size_t index) {
    double gaps_us[MOST_PROCESSES] = {0};
    double least_us[MOST_PROCESSES] = {0};
    size_t count = 0;
    for (const struct probe *probe = first; probe && count < MOST_PROCESSES; probe = probe->next) {
        if (attempt_count(probe) > index + 1) {
            least_us[count] = (double)least_gap_after_us(probe, index);
            gaps_us[count++] = (double)gap_after_us(probe, index);
        }
    }
    sort_doubles(gaps_us, count);
    sort_doubles(least_us, count);
    return fmax(0, least_us[count * 3 / 4] - gaps_us[count / 4]) / 1e6;
}

void judge_jitter(const struct probe *first, struct ruling *ruling) {
    size_t gaps = gaps_seen(first, 1, ruling);
    if (!gaps) {
        return;
    }
    /* The first gap also holds the work of a first failure, such as imports, so prefer the rest. */
    double widest_s = 0;
    for (size_t i = gaps > 1; i < gaps; i++) {
        widest_s = fmax(widest_s, spread_s(first, i));
    }
    double speed = first->speed;
    double noise_s = speed * fmax(NOISE_FLOOR_S, 3 * seconds_of(first->context->noise_us));
    enum verdict verdict = widest_s > noise_s ? VERDICT_PASS : VERDICT_WARN;
    if (widest_s < 2 * noise_s && crowd_size(first) < PROCESSES_FOR_NO_JITTER) {
        ruling->processes_wanted = PROCESSES_FOR_NO_JITTER;
    }
    if (verdict == VERDICT_WARN && widest_s > speed * seconds_of(PAUSE_US)) {
        verdict = VERDICT_INCONCLUSIVE; /* the machine is too busy to tell */
    }
    conclude(ruling, verdict, "over %zu processes, a gap spread by %.0f ms (noise: %.0f ms)",
             crowd_size(first), widest_s * 1000, noise_s * 1000);
}
