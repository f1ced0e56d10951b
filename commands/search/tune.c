/* Searches every family, and writes the result. */
#include "commands/search/tuning.h"

#include "commands/study/advice.h"
#include "common/memory.h"

#include <stdlib.h>

/* A guess, for the progress line. */
enum { BATCHES_A_FAMILY = 60 };

/* Of the first class that takes the strategies in turn; NULL if each has its own. */
static const struct row *tuned_row(const struct scenario *scenario, size_t arm) {
    for (size_t i = 0; i < scenario->classes.count; i++) {
        if (!class_at(scenario, i)->strategy) {
            return &arm_alone(scenario, arm).rows[i];
        }
    }
    return NULL;
}

bool tune_check(const struct study *study, struct error *error) {
    const struct scenario *base = study->base;
    if (!tuned_row(base, 0)) {
        return fail(error,
                    "tune: every class has its own strategy; leave it out of those to be tuned");
    }
    for (const struct rule *rule = base->rules; rule < base->rules + base->rule_count; rule++) {
        bool is_for_all = !rule->strategy_length;
        for (size_t i = 0; class_at(base, 0)->name && i < base->classes.count; i++) {
            is_for_all = is_for_all || rule_covers(rule, class_at(base, i)->name);
        }
        if (!is_for_all) {
            return fail(error,
                        "tune: rule \"%s\" names a strategy, but rules here judge every "
                        "candidate; choose strategies with -s",
                        rule->text);
        }
    }
    for (size_t i = 0; i < arm_count(base); i++) {
        if (stack_sees_provider(&tuned_row(base, i)->stack)) {
            return fail(error, "tune: the oracle is not deployable, so there is nothing to tune");
        }
    }
    return true;
}

/* An answer with a margin beats any without. */
static bool beats(const struct candidate *a, const struct candidate *winner) {
    if (!winner || (a->confirmation == NARROW) != (winner->confirmation == NARROW)) {
        return !winner || winner->confirmation == NARROW;
    }
    return by_merit(a, winner) < 0;
}

/* Every library gets an answer; any other family, only while it could win. */
static struct lineage *next_to_answer(const struct tuning *tuning, struct lineage *lineages,
                                      const struct candidate *winner) {
    const struct candidate *best = NULL;
    for (struct lineage *each = lineages; each < lineages + arm_count(tuning->study->base);
         each++) {
        const struct candidate *leader = each->is_finished ? NULL : next_leader(tuning, each, NULL);
        if (leader && meets(leader) && (each->family.library || beats(leader, winner)) &&
            beats(leader, best)) {
            best = leader;
        }
    }
    return best ? best->lineage : NULL;
}

static bool find_winner(struct tuning *tuning, struct lineage *lineages, struct candidate **winner,
                        struct error *error) {
    size_t families = arm_count(tuning->study->base);
    tuning_shorten_search(tuning);
    for (size_t i = 0; i < families; i++) {
        struct rungs rungs;
        for (size_t start = 0; family_start(&lineages[i].family, start, &rungs); start++) {
            tuning_add(tuning, &lineages[i], rungs);
        }
    }
    tuning->batches_expected = tuning->count + (families + 1) * BATCHES_A_FAMILY;
    if (!tuning_search(tuning, error)) {
        return false;
    }
    for (size_t i = 0; i < families; i++) {
        tuning->batches_expected = tuning->batches_done + (families - i + 1) * BATCHES_A_FAMILY;
        if (!climb(tuning, &lineages[i], error)) {
            return false;
        }
    }
    for (struct lineage *next; (next = next_to_answer(tuning, lineages, *winner));) {
        if (!find_answer(tuning, next, error)) {
            return false;
        }
        *winner = next->answer && beats(next->answer, *winner) ? next->answer : *winner;
    }
    return true;
}

static bool is_rejected(const struct candidate *candidate) {
    return candidate->confirmation == REJECTED ||
           (candidate->confirmation == NARROW && candidate != candidate->lineage->answer);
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
    if (!isnan(candidate->mean.of[FIGURE_COST])) {
        json_put(json, "cost", json_figure(candidate->mean.of[FIGURE_COST]));
    }
    cJSON_AddBoolToObject(json, "meets", meets(candidate));
    if (candidate->confirmation == NARROW && !is_rejected(candidate)) {
        cJSON_AddTrueToObject(json, "narrow");
    }
    return json;
}

static int by_merit_in_list(const void *a, const void *b) {
    return by_merit(*(struct candidate *const *)a, *(struct candidate *const *)b);
}

/* In order of waste, a candidate is on the front when it beats all before it on the other figure.
 */
static cJSON *candidates_json(const struct tuning *tuning) {
    bool any_meets = false;
    for (size_t i = 0; i < tuning->count; i++) {
        any_meets = any_meets || meets(tuning->candidates[i]);
    }
    cJSON *list = cJSON_CreateArray();
    double lowest = INFINITY;
    for (size_t i = 0; i < tuning->count; i++) {
        const struct candidate *each = tuning->candidates[i];
        double other =
            any_meets ? each->mean.of[FIGURE_LATENCY_P99] : -each->mean.of[FIGURE_SUCCESS_RATE];
        bool on_front = meets(each) == any_meets && !is_rejected(each) && other < lowest;
        lowest = on_front ? other : lowest;
        cJSON *json = candidate_json(each);
        cJSON_AddBoolToObject(json, "on_front", on_front);
        cJSON_AddItemToArray(list, json);
    }
    return list;
}

static void show_row(struct candidate *candidate, cJSON *rows) {
    while (candidate && candidate->fresh_rows && candidate->fresh_rows->child) {
        cJSON_AddItemToArray(rows, cJSON_DetachItemFromArray(candidate->fresh_rows, 0));
    }
}

/* On the runs that the winner's rows are from. */
static void add_experiments(const struct tuning *tuning, const struct candidate *winner,
                            bool tries_unknowns, cJSON *result) {
    struct study study = study_for_task(tuning->study, 1);
    cJSON *changes = candidate_changes(tuning, winner);
    struct question question = {changes, LAST_ARM, tuning->fresh_runs, .is_fresh = true};
    study = study_in_memory(&study);
    advice_add_oracle(&study, question, result);
    if (tries_unknowns) {
        advice_add_unknowns(&study, question, NULL, result);
    }
    cJSON_Delete(changes);
}

static cJSON *library_json(const struct lineage *lineage) {
    const struct library *library = lineage->family.library;
    struct text snippet = {0};
    if (lineage->answer) {
        library->write_snippet(library, lineage->answer->settings, &snippet);
    }
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "library", library->name);
    cJSON_AddStringToObject(entry, "version", library->version);
    json_put(entry, "candidate", candidate_json(lineage->answer));
    json_put(entry, "snippet",
             snippet.data ? cJSON_CreateString(snippet.data) : cJSON_CreateNull());
    text_free(&snippet);
    return entry;
}

static void add_confirmation(const struct tuning *tuning, cJSON *result) {
    cJSON *confirmation = cJSON_AddObjectToObject(result, "confirmation");
    json_put(confirmation, "seed", json_seed(fresh_seed(tuning->study->options.seed)));
    cJSON_AddNumberToObject(confirmation, "runs", (double)tuning->fresh_runs);
    cJSON *rejected = cJSON_AddArrayToObject(confirmation, "rejected");
    for (size_t i = 0; i < tuning->count; i++) {
        if (is_rejected(tuning->candidates[i])) {
            const cJSON *name = json_get(tuning->candidates[i]->settings, "name");
            cJSON_AddItemToArray(rejected, cJSON_Duplicate(name, false));
        }
    }
}

bool tune_run(const struct study *study, bool tries_unknowns, cJSON *result, struct error *error) {
    const struct scenario *base = study->base;
    struct tuning tuning = tuning_open(study);
    struct lineage *lineages = allocate(arm_count(base), sizeof *lineages);
    for (size_t i = 0; i < arm_count(base); i++) {
        lineages[i].family = family_of_row(base, tuned_row(base, i));
        tuning_add(&tuning, &lineages[i], lineages[i].family.home);
        /* A load that is too much for the first endpoint may not be for all. */
        struct rungs routed = lineages[i].family.home;
        routed.on[AXIS_ROUTE] = 1;
        tuning_add(&tuning, &lineages[i], routed);
    }
    tuning.batches_expected = (arm_count(base) + 1) * BATCHES_A_FAMILY;
    /* The strategies as they come show whether there is anything to search for. */
    bool finished = tuning_search(&tuning, error);
    bool has_trouble = false;
    double overload = INFINITY;
    for (size_t i = 0; i < tuning.count; i++) {
        has_trouble =
            has_trouble || waste(tuning.candidates[i]) != 0 || !meets(tuning.candidates[i]);
        overload = fmin(overload, tuning.candidates[i]->overload);
    }
    struct candidate *winner = NULL;
    bool searches = has_trouble && !overload;
    finished = finished && (!searches || find_winner(&tuning, lineages, &winner, error));
    if (finished) {
        qsort((void *)tuning.candidates, tuning.count, sizeof(struct candidate *),
              by_merit_in_list);
        json_put(result, "rules", cJSON_Duplicate(base->expect, true));
        cJSON_AddBoolToObject(result, "no_trouble", !has_trouble);
        if (overload) {
            json_put(result, "overload", json_figure(overload));
        }
        cJSON *rows = cJSON_AddArrayToObject(result, "strategies");
        json_put(result, "winner", candidate_json(winner));
        show_row(winner, rows);
        cJSON *libraries = cJSON_AddArrayToObject(result, "libraries");
        for (size_t i = 0; searches && i < arm_count(base); i++) {
            if (lineages[i].family.library) {
                cJSON_AddItemToArray(libraries, library_json(&lineages[i]));
                show_row(lineages[i].answer, rows);
            }
        }
        if (winner) {
            add_experiments(&tuning, winner, tries_unknowns, result);
        }
        add_confirmation(&tuning, result);
        json_put(result, "candidates", candidates_json(&tuning));
    }
    tuning_close(&tuning);
    free(lineages);
    return finished;
}
