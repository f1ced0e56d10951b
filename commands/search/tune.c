/* What `tune` can be asked, and its result. */
#include "commands/search/tuning.h"

#include "commands/study/advice.h"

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
        if (tuned_row(base, i)->stack.sees_provider) {
            return fail(error, "tune: the oracle is not deployable, so there is nothing to tune");
        }
    }
    return true;
}

static bool is_rejected(const struct candidate *candidate) {
    return candidate->confirmation == REJECTED ||
           (candidate->confirmation == NARROW && candidate != candidate->family->answer);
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
static void add_experiments(const struct tuning *tuning, bool tries_unknowns, cJSON *result) {
    struct study study = study_for_task(tuning->study, 1);
    cJSON *changes = candidate_changes(tuning, tuning->winner);
    struct question question = {changes, LAST_ARM, tuning->fresh_runs, .is_fresh = true};
    study = study_in_memory(&study);
    advice_add_oracle(&study, question, result);
    if (tries_unknowns) {
        advice_add_unknowns(&study, question, NULL, result);
    }
    cJSON_Delete(changes);
}

static void add_library(const struct family *family, cJSON *entry) {
    struct text snippet = {0};
    if (family->answer) {
        family->library->write_snippet(family->library, family->answer->settings, &snippet);
    }
    cJSON_AddStringToObject(entry, "library", family->library->name);
    cJSON_AddStringToObject(entry, "version", family->library->version);
    json_put(entry, "candidate", candidate_json(family->answer));
    json_put(entry, "snippet", family->answer ? json_take_text(&snippet) : cJSON_CreateNull());
}

static void add_confirmation(const struct tuning *tuning, cJSON *result) {
    cJSON *confirmation = cJSON_AddObjectToObject(result, "confirmation");
    json_put(confirmation, "seed", json_seed(fresh_seed(tuning->study->options.seed)));
    cJSON_AddNumberToObject(confirmation, "runs", (double)tuning->fresh_runs);
    cJSON *rejected = cJSON_AddArrayToObject(confirmation, "rejected");
    for (size_t i = 0; i < tuning->count; i++) {
        const struct candidate *each = tuning->candidates[i];
        if (is_rejected(each)) {
            cJSON_AddItemToArray(rejected, json_text(json_string(each->settings, "name", "")));
        }
    }
}

static void describe(const struct tuning *tuning, bool tries_unknowns, cJSON *result) {
    json_put(result, "rules", cJSON_Duplicate(tuning->study->base->expect, true));
    cJSON_AddBoolToObject(result, "no_trouble", !tuning->has_trouble);
    if (tuning->overload) {
        json_put(result, "overload", json_figure(tuning->overload));
    }
    cJSON *rows = cJSON_AddArrayToObject(result, "strategies");
    json_put(result, "winner", candidate_json(tuning->winner));
    show_row(tuning->winner, rows);
    cJSON_AddArrayToObject(result, "libraries");
    for (size_t i = 0; tuning->has_trouble && !tuning->overload && i < tuning->family_count; i++) {
        if (tuning->families[i].library) {
            add_library(&tuning->families[i], json_add_to(result, "libraries"));
            show_row(tuning->families[i].answer, rows);
        }
    }
    if (tuning->winner) {
        add_experiments(tuning, tries_unknowns, result);
    } else if (!tuning->has_trouble && tries_unknowns) {
        struct study study = study_in_memory(tuning->study);
        advice_add_unknowns(&study, (struct question){.arm = ALL_ARMS}, NULL, result);
    }
    add_confirmation(tuning, result);
    json_put(result, "candidates", candidates_json(tuning));
}

void tune_run(const struct study *study, bool tries_unknowns, cJSON *result) {
    const struct scenario *base = study->base;
    struct tuning tuning = {study, .search_runs = base->runs, .fresh_runs = fresh_run_count(base),
                            .family_count = arm_count(base), .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < tuning.family_count; i++) {
        tuning.families[i] = family_of_row(base, tuned_row(base, i));
    }
    tuning_run(&tuning);
    describe(&tuning, tries_unknowns, result);
    tuning_free(&tuning);
}
