/* `adaptive` against `oracle`, on 20 minutes' worth of a limit: the worst case of each family, then
 * a search for the worst mix. Time is virtual, so the figures are the same on any machine.
 *
 * Usage: bench_adaptive [SEED [STRATEGY]]. The constants were tuned on seeds below 100. With
 * SHOW_MISSES set, it lists every case that is past a floor. */
#include "common/memory.h"
#include "common/parallel.h"
#include "common/random.h"
#include "tests/bench/adaptive_cases.h"

#include <stdio.h>
#include <stdlib.h>

enum { CASES_A_FAMILY = 120, CLIMBS = 6, STEPS_A_CLIMB = 60, FAST_SETTING = 5, MIXED = -1 };

/* The dial `varied` is off its plain setting. The others from REPLIES on stay on theirs. */
static const struct family {
    const char *name;
    int varied;
    int least_processes, most_processes; /* settings of that dial */
} families[] = {
    {"Steady, 1 process", HEADERS, 0, 0},
    {"Steady, 2 to 8 processes", HEADERS, 1, 3},
    {"Steady, 30 or 100 processes", HEADERS, 4, 5},
    {"Slow replies", REPLIES, 0, 5},
    {"Stray 429s", STRAYS, 0, 5},
    {"Small bursts", BURSTS, 0, 5},
    {"The limit halves or doubles", CHANGE, 0, 5},
    {"A neighbour", NEIGHBOUR, 0, 5},
    {"Faults and outages", FAULTS, 0, 5},
    {"Slots and queues", SLOTS, 0, 5},
    {"Other loads", LOAD, 0, 5},
    {"Mixes", MIXED, 0, 5},
};

struct survey {
    const char *strategy;
    uint64_t seed;
    struct trial trials[CASES_A_FAMILY];
    struct score scores[CASES_A_FAMILY];
};

static int pick(uint64_t *random, int least, int most) {
    return least + (int)(retrylab_random(random) % (uint64_t)(most - least + 1));
}

static struct trial draw(const struct family *family, uint64_t *random) {
    struct trial trial;
    do {
        for (enum dial dial = 0; dial < DIAL_COUNT; dial++) {
            bool is_on =
                (int)dial == family->varied || (family->varied == MIXED && !pick(random, 0, 2));
            trial.at[dial] = dial < REPLIES ? pick(random, 0, settings_of(dial) - 1)
                             : is_on        ? pick(random, 1, settings_of(dial) - 1)
                                            : 0;
        }
        trial.at[PROCESSES] = pick(random, family->least_processes, family->most_processes);
    } while (!trial_is_fit(&trial) || (trial.at[PER_MINUTE] > FAST_SETTING && pick(random, 0, 3)));
    return trial;
}

static bool score_one(void *context, size_t index, struct error *error) {
    (void)error;
    struct survey *survey = context;
    survey->scores[index] = trial_score(&survey->trials[index], survey->strategy, survey->seed);
    return true;
}

/* Changes one dial at a time, and keeps the change if the score is worse. */
static bool climb(void *context, size_t index, struct error *error) {
    (void)error;
    struct survey *survey = context;
    uint64_t random = random_derive(survey->seed, index);
    for (int step = 0; step < STEPS_A_CLIMB; step++) {
        struct trial next = survey->trials[index];
        enum dial dial = (enum dial)pick(&random, 0, DIAL_COUNT - 1);
        next.at[dial] = pick(&random, 0, dial == PER_MINUTE ? FAST_SETTING : settings_of(dial) - 1);
        struct score score = trial_is_fit(&next)
                                 ? trial_score(&next, survey->strategy, survey->seed)
                                 : (struct score){0};
        if (score.badness > survey->scores[index].badness) {
            survey->trials[index] = next;
            survey->scores[index] = score;
        }
    }
    return true;
}

static void print_case(const struct survey *survey, size_t index) {
    struct text words = {0};
    const struct score *score = &survey->scores[index];
    trial_describe(&survey->trials[index], &words);
    printf("    %6.2f%% %5.2f %5.1f%%  %s\n", 100 * score->success, score->ratio,
           100 * score->waste, words.data);
    text_free(&words);
}

static void print_worst(const struct survey *survey, const char *name, bool headers) {
    struct score worst = {.success = 1};
    int count = 0;
    int missed = 0;
    for (size_t i = 0; i < CASES_A_FAMILY; i++) {
        const struct score *score = &survey->scores[i];
        if (trial_has_headers(&survey->trials[i]) == headers) {
            worst =
                (struct score){fmin(worst.success, score->success), fmax(worst.ratio, score->ratio),
                               fmax(worst.waste, score->waste)};
            count++;
            missed += score->badness > 1;
        }
    }
    if (count) {
        printf("| %s | %s | %.2f%% | %.2f | %.1f%% | %d of %d |\n", name, headers ? "yes" : "no",
               100 * worst.success, worst.ratio, 100 * worst.waste, missed, count);
    }
    for (size_t i = 0; getenv("SHOW_MISSES") && i < CASES_A_FAMILY; i++) {
        if (survey->scores[i].badness > 1 && trial_has_headers(&survey->trials[i]) == headers) {
            print_case(survey, i);
        }
    }
}

static void print_latencies(const struct survey *survey) {
    static const char *const cases[][2] = {
        {"1 s replies, 20 jobs a second", "'workload': {'rate': 20, 'duration': 600}}"},
        {"1 s replies, 500 jobs a second", "'workload': {'rate': 500, 'duration': 120}}"},
        {"60 s replies, 20 jobs a second",
         "'server': {'latency': 60}, 'workload': {'rate': 20, 'duration': 600}}"},
        {"Replies of 60 s (p99 180 s), 100 jobs a second",
         "'server': {'latency': {'median': 60, 'p99': 180}}, 'workload': {'rate': 100, 'duration': "
         "600}}"},
        {"60 s replies, 500 jobs at once", "'server': {'latency': 60}, 'workload': {'jobs': 500}}"},
        {"1 s replies, 200 jobs at once", "'workload': {'jobs': 200}}"},
        {"1 s replies, 10 jobs a second, 2% stray 429s",
         "'server': {'faults': [{'kind': '429', 'rate': 0.02, 'retry_after': 1}]}, 'workload': "
         "{'rate': 10, 'duration': 600}}"},
    };
    puts("\n| No limit | p99 | Without a limiter |");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        printf("| %s | %.1f s | %.1f s |\n", cases[i][0],
               p99_of(cases[i][1], survey->strategy, survey->seed),
               p99_of(cases[i][1], "full-jitter", survey->seed));
    }
}

int main(int argc, char **argv) {
    static struct survey survey;
    survey.seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 101;
    survey.strategy = argc > 2 ? argv[2] : "adaptive";
    struct error never_set;
    puts("| Family | Headers | Least success | Most time | Most waste | Past a floor |");
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        uint64_t random = random_derive(survey.seed, i);
        for (size_t k = 0; k < CASES_A_FAMILY; k++) {
            survey.trials[k] = draw(&families[i], &random);
        }
        parallel_for(&(struct parallel){0}, CASES_A_FAMILY, score_one, &survey, &never_set);
        print_worst(&survey, families[i].name, true);
        print_worst(&survey, families[i].name, false);
    }
    print_latencies(&survey);
    puts("\nThe search's worst finds: success, time, waste");
    parallel_for(&(struct parallel){0}, CLIMBS, climb, &survey, &never_set);
    for (size_t i = 0; i < CLIMBS; i++) {
        print_case(&survey, i);
    }
    return EXIT_SUCCESS;
}
