#include "sim/planning/tune.h"

#include "common/memory.h"
#include "common/random.h"
#include "sim/planning/candidates.h"

#include <stdlib.h>

/* The best of hundreds is partly the luckiest, so it must pass again on more runs that it has not
 * seen. */
enum { LEAST_FRESH_RUNS = 10, MOST_CONFIRMATIONS = 40, FRESH_LABEL = 1000003 };

enum confirmation { UNTRIED, CONFIRMED, REJECTED };

struct candidate {
    const cJSON *settings;
    const struct row *family;
    size_t order;
    struct figures mean;
    bool meets;
    enum confirmation confirmation;
    cJSON *fresh_row;
};

struct tuning {
    const struct study *study;
    struct candidate *candidates;
    size_t count;
    struct run_options fresh_options;
    int64_t fresh_runs;
};

bool tune_check(const struct study *study, struct error *error) {
    const struct scenario *base = study->base;
    if (base->classes.count) {
        return fail(error, "tune: the scenario has classes; sweep a strategy's keys instead");
    }
    for (size_t i = 0; i < base->rule_count; i++) {
        if (base->rules[i].strategy_length) {
            return fail(error,
                        "tune: rule \"%s\" names a strategy, but rules here judge every "
                        "candidate; choose strategies with -s",
                        base->rules[i].text);
        }
    }
    for (size_t i = 0; i < base->row_count; i++) {
        if (stack_is_oracle(&base->rows[i].stack)) {
            return fail(error, "tune: the oracle is not deployable, so there is nothing to tune");
        }
    }
    return true;
}

/* Runs the candidate as the last of the scenario's strategies, since it may extend one of them. */
static bool evaluate(const struct tuning *tuning, struct candidate *candidate, bool fresh,
                     struct error *error) {
    const struct study *study = tuning->study;
    cJSON *strategies = cJSON_Duplicate(json_get(study->base->filled, "strategies"), true);
    cJSON_AddItemToArray(strategies, cJSON_Duplicate(candidate->settings, true));
    char *printed = cJSON_PrintUnformatted(strategies);
    struct scenario variant;
    bool fine = study_variant(study, &(struct change){"strategies", printed}, 1, &variant, error);
    cJSON_free(printed);
    cJSON_Delete(strategies);
    if (!fine) {
        return false;
    }
    struct scenario alone = lineup_alone(&variant, lineup_count(&variant) - 1);
    struct run_options options =
        fresh ? tuning->fresh_options : study_task_options(study, tuning->count);
    struct comparison comparison;
    alone.runs = fresh ? tuning->fresh_runs : alone.runs;
    /* A backoff without a cap can outlast any run, which is just a candidate that fails. */
    if (comparison_run(&alone, &options, &comparison, error)) {
        bool meets = meets_rules(&alone, &comparison);
        if (fresh) {
            candidate->confirmation = meets ? CONFIRMED : REJECTED;
            candidate->fresh_row = summary_json(&comparison.summaries[0], true);
        } else {
            candidate->mean = comparison.summaries[0].mean;
            candidate->meets = meets;
        }
        comparison_free(&comparison);
    }
    scenario_free(&variant);
    return true;
}

static bool search_one(void *context, size_t index, struct error *error) {
    struct tuning *tuning = context;
    struct candidate *candidate = &tuning->candidates[index];
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        candidate->mean.of[figure] = NAN;
    }
    return evaluate(tuning, candidate, false, error);
}

/* Null counts as the worst. */
static int compare_figures(double a, double b) {
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

static int by_merit(const void *first, const void *second) {
    const struct candidate *a = first;
    const struct candidate *b = second;
    int order = compare_figures(a->mean.of[FIGURE_WASTED_CALLS], b->mean.of[FIGURE_WASTED_CALLS]);
    order =
        order ? order
              : compare_figures(-a->mean.of[FIGURE_SUCCESS_RATE], -b->mean.of[FIGURE_SUCCESS_RATE]);
    order = order ? order
                  : compare_figures(a->mean.of[FIGURE_LATENCY_P99], b->mean.of[FIGURE_LATENCY_P99]);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

/* The best that fresh seeds confirm, of one family or (NULL) of all. */
static struct candidate *confirm_best(struct tuning *tuning, const struct row *family) {
    size_t tries = 0;
    for (struct candidate *each = tuning->candidates; each < tuning->candidates + tuning->count;
         each++) {
        if (!each->meets || (family && each->family != family)) {
            continue;
        }
        struct error counts_as_rejection;
        if (each->confirmation == UNTRIED && tries++ < MOST_CONFIRMATIONS) {
            each->confirmation = REJECTED;
            evaluate(tuning, each, true, &counts_as_rejection);
        }
        if (each->confirmation == CONFIRMED) {
            return each;
        }
    }
    return NULL;
}

static cJSON *candidate_json(const struct candidate *candidate) {
    if (!candidate) {
        return cJSON_CreateNull();
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", json_string(candidate->settings, "name", ""));
    json_put(json, "settings", cJSON_Duplicate(candidate->settings, true));
    json_put(json, "success_rate", json_figure(candidate->mean.of[FIGURE_SUCCESS_RATE]));
    json_put(json, "wasted_calls", json_figure(candidate->mean.of[FIGURE_WASTED_CALLS]));
    json_put(json, "p99_s", json_figure(candidate->mean.of[FIGURE_LATENCY_P99]));
    json_put(json, "makespan_s", json_figure(candidate->mean.of[FIGURE_MAKESPAN]));
    cJSON_AddBoolToObject(json, "meets", candidate->meets);
    return json;
}

/* In order of waste, a candidate is on the front when it beats all before it on the other figure.
 */
static cJSON *candidates_json(const struct tuning *tuning) {
    bool any_meets = false;
    for (size_t i = 0; i < tuning->count; i++) {
        any_meets = any_meets || tuning->candidates[i].meets;
    }
    cJSON *list = cJSON_CreateArray();
    double lowest = INFINITY;
    for (const struct candidate *each = tuning->candidates;
         each < tuning->candidates + tuning->count; each++) {
        double other =
            any_meets ? each->mean.of[FIGURE_LATENCY_P99] : -each->mean.of[FIGURE_SUCCESS_RATE];
        bool on_front =
            each->meets == any_meets && each->confirmation != REJECTED && other < lowest;
        lowest = on_front ? other : lowest;
        cJSON *json = candidate_json(each);
        cJSON_AddBoolToObject(json, "on_front", on_front);
        cJSON_AddItemToArray(list, json);
    }
    return list;
}

static void show_row(struct candidate *candidate, cJSON *rows) {
    if (candidate) {
        cJSON_AddItemToArray(rows, candidate->fresh_row);
        candidate->fresh_row = NULL;
    }
}

static void add_finalists(struct tuning *tuning, cJSON *result) {
    const struct scenario *base = tuning->study->base;
    cJSON *rows = cJSON_AddArrayToObject(result, "strategies");
    /* First, so that the winner is sought among all that is confirmed. */
    for (const struct row *family = base->rows; family < base->rows + base->row_count; family++) {
        if (library_of(base, family)) {
            confirm_best(tuning, family);
        }
    }
    struct candidate *winner = confirm_best(tuning, NULL);
    json_put(result, "winner", candidate_json(winner));
    show_row(winner, rows);
    cJSON *libraries = cJSON_AddArrayToObject(result, "libraries");
    for (const struct row *family = base->rows; family < base->rows + base->row_count; family++) {
        const struct library *library = library_of(base, family);
        if (!library) {
            continue;
        }
        struct candidate *best = confirm_best(tuning, family);
        struct text snippet = {0};
        if (best) {
            library->write_snippet(best->settings, &snippet);
        }
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "library", library->name);
        json_put(entry, "candidate", candidate_json(best));
        json_put(entry, "snippet", best ? cJSON_CreateString(snippet.data) : cJSON_CreateNull());
        cJSON_AddItemToArray(libraries, entry);
        show_row(best, rows);
        text_free(&snippet);
    }
}

static void add_confirmation(const struct tuning *tuning, cJSON *result) {
    cJSON *confirmation = cJSON_AddObjectToObject(result, "confirmation");
    json_put(confirmation, "seed", json_seed(tuning->fresh_options.seed));
    cJSON_AddNumberToObject(confirmation, "runs", (double)tuning->fresh_runs);
    cJSON *rejected = cJSON_AddArrayToObject(confirmation, "rejected");
    for (const struct candidate *each = tuning->candidates;
         each < tuning->candidates + tuning->count; each++) {
        if (each->confirmation == REJECTED) {
            cJSON_AddItemToArray(rejected,
                                 cJSON_Duplicate(json_get(each->settings, "name"), false));
        }
    }
}

bool tune_run(const struct study *study, cJSON *result, struct error *error) {
    const struct scenario *base = study->base;
    struct tuning tuning = {.study = study,
                            .fresh_options = study_task_options(study, 1),
                            .fresh_runs = larger(LEAST_FRESH_RUNS, 2 * base->runs)};
    tuning.fresh_options.seed = random_derive(study->options.seed, FRESH_LABEL);
    cJSON *all_settings = cJSON_CreateArray();
    size_t capacity = 0;
    for (const struct row *family = base->rows; family < base->rows + base->row_count; family++) {
        candidates_add(base, family, all_settings);
        for (const cJSON *item = cJSON_GetArrayItem(all_settings, (int)tuning.count); item;
             item = item->next) {
            tuning.candidates = grow_array(tuning.candidates, &capacity, tuning.count + 1,
                                           sizeof *tuning.candidates);
            tuning.candidates[tuning.count] =
                (struct candidate){item, family, .order = tuning.count};
            tuning.count++;
        }
    }
    bool finished = tuning.candidates && parallel_for(&study->options.parallel, tuning.count,
                                                      search_one, &tuning, error);
    if (finished) {
        qsort(tuning.candidates, tuning.count, sizeof *tuning.candidates, by_merit);
        json_put(result, "rules", rule_texts_json(base));
        /* They are in order of waste, so the last has the most. */
        bool no_trouble = tuning.candidates[tuning.count - 1].mean.of[FIGURE_WASTED_CALLS] == 0;
        cJSON_AddBoolToObject(result, "no_trouble", no_trouble);
        if (no_trouble) {
            json_put(result, "winner", cJSON_CreateNull());
            cJSON_AddArrayToObject(result, "strategies");
            cJSON_AddArrayToObject(result, "libraries");
        } else {
            add_finalists(&tuning, result);
        }
        add_confirmation(&tuning, result);
        json_put(result, "candidates", candidates_json(&tuning));
    }
    for (size_t i = 0; i < tuning.count; i++) {
        cJSON_Delete(tuning.candidates[i].fresh_row);
    }
    free(tuning.candidates);
    cJSON_Delete(all_settings);
    return finished;
}
