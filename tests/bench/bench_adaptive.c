/* `adaptive` against `oracle` and `sdk-patient`: the worst case of each family. Time is virtual, so
 * the figures are the same on any machine.
 *
 * Usage: bench_adaptive [SEED [STRATEGY]]. The constants were tuned on seeds below 100. With
 * SHOW_MISSES set, it lists every case that is past a floor. The strategy "other-draws" is
 * sdk-patient with other jitter of the same mean, and shows how often chance alone passes a floor.
 */
#include "common/parallel.h"
#include "common/random.h"
#include "tests/bench/adaptive_cases.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_FAMILIES = 32 };

struct survey {
    const char *strategy;
    uint64_t seed;
    size_t cases; /* of each family */
    struct trial trials[MOST_FAMILIES * CASES_A_FAMILY];
    struct score scores[MOST_FAMILIES * CASES_A_FAMILY];
};

static bool score_one(void *context, size_t index, struct error *error) {
    (void)error;
    struct survey *survey = context;
    struct rivals rivals = trial_rivals(&survey->trials[index], survey->seed);
    survey->scores[index] =
        trial_score(&survey->trials[index], &rivals, survey->strategy, survey->seed);
    return true;
}

static void show_miss(const struct survey *survey, size_t index) {
    if (!getenv("SHOW_MISSES")) {
        return;
    }
    struct text words = {0};
    const struct score *score = &survey->scores[index];
    trial_describe(&survey->trials[index], &words);
    printf("    success %.2f%%, time %.2f, waste %.1f%%, p95 %.2f of its floor: %s\n",
           100 * score->success, score->ratio, 100 * score->waste, score->past_p95, words.data);
    text_free(&words);
}

static void print_against_patient(const struct survey *survey, size_t family) {
    struct score worst = {0};
    int judged = 0;
    int missed = 0;
    int starved = 0;
    for (size_t i = family * survey->cases; i < (family + 1) * survey->cases; i++) {
        const struct score *score = &survey->scores[i];
        worst.lost = fmax(worst.lost, score->lost);
        worst.past_p95 = fmax(worst.past_p95, score->past_p95);
        worst.delay_s = fmax(worst.delay_s, score->delay_s);
        judged += score->past_p95 > 0;
        missed += score->past_p95 > 1;
        starved += score->past_p95 <= 1 && score->past_own_p95 > 1;
        if (score->past_p95 > 1 || score->lost > 0.001 || score->delay_s > 0) {
            show_miss(survey, i);
        }
    }
    printf("| %s | %.2f | %.3f s | %.2f | %d of %d | %d |\n", families[family].name,
           100 * worst.lost, worst.delay_s, worst.past_p95, missed, judged, starved);
}

static int print_against_oracle(const struct survey *survey, size_t family, bool headers) {
    struct score worst = {.success = 1};
    int count = 0;
    int missed = 0;
    for (size_t i = family * survey->cases; i < (family + 1) * survey->cases; i++) {
        const struct score *score = &survey->scores[i];
        if (trial_has_headers(&survey->trials[i]) != headers) {
            continue;
        }
        worst.success = fmin(worst.success, score->success);
        worst.ratio = fmax(worst.ratio, score->ratio);
        worst.waste = fmax(worst.waste, score->waste);
        count++;
        if (score->past_oracle > 1) {
            missed++;
            show_miss(survey, i);
        }
    }
    if (count) {
        printf("| %s | %s | %.2f%% | %.2f | %.1f%% | %d of %d |\n", families[family].name,
               headers ? "yes" : "no", 100 * worst.success, worst.ratio, 100 * worst.waste, missed,
               count);
    }
    return missed;
}

int main(int argc, char **argv) {
    static struct survey survey;
    survey.seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 101;
    survey.strategy = argc > 2 ? argv[2] : "adaptive";
    survey.cases = getenv("SMOKE") ? 1 : CASES_A_FAMILY;
    size_t count = 0;
    for (; families[count].name; count++) {
        uint64_t random = random_derive(survey.seed, count);
        for (size_t k = 0; k < survey.cases; k++) {
            survey.trials[count * survey.cases + k] = trial_draw(&families[count], &random);
        }
    }
    struct error never_set;
    parallel_for(&(struct parallel){0}, count * survey.cases, score_one, &survey, &never_set);
    puts("| Family | Most points lost | Most delay | Most p95 | Past the floor | Only by starving "
         "|");
    for (size_t i = 0; i < count; i++) {
        print_against_patient(&survey, i);
    }
    puts("\n| Family | Headers | Least success | Most time | Most waste | Past a floor |");
    int missed = 0;
    for (size_t i = 0; i < BATCH_FAMILIES; i++) {
        missed += print_against_oracle(&survey, i, true);
        missed += print_against_oracle(&survey, i, false);
    }
    printf("%d of %zu are past a floor.\n", missed, BATCH_FAMILIES * survey.cases);
    return EXIT_SUCCESS;
}
