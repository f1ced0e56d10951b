#include "commands/study/study.h"

#include "common/platform/clock.h"
#include "sim/scenario/overrides.h"

#include <stdarg.h>
#include <stdio.h>

/* About half a second of simulation, unless that is too few runs to mean much. */
enum { FRESH_CALLS = 3000000, LEAST_FRESH_RUNS = 20, MOST_FRESH_RUNS = 400, FRESH_LABEL = 1000003 };

void change_add(cJSON *changes, const char *value, const char *key_format, ...) {
    char key[LONGEST_KEY];
    va_list arguments;
    va_start(arguments, key_format);
    vsnprintf(key, sizeof key, key_format, arguments);
    va_end(arguments);
    json_put(changes, key, cJSON_CreateString(value));
}

cJSON *changes_joined(const cJSON *first, const cJSON *second) {
    cJSON *changes = first ? cJSON_Duplicate(first, true) : cJSON_CreateObject();
    JSON_EACH (change, second) {
        json_put(changes, change->string, cJSON_Duplicate(change, true));
    }
    return changes;
}

static bool apply(const cJSON *changes, cJSON *json, struct error *error) {
    bool valid = true;
    for (const cJSON *change = changes ? changes->child : NULL; valid && change;
         change = change->next) {
        char *printed = cJSON_IsString(change) ? NULL : cJSON_PrintUnformatted(change);
        valid = override_key(json, change->string, printed ? printed : change->valuestring, error);
        cJSON_free(printed);
    }
    return valid;
}

static bool apply_number(struct new_value change, cJSON *json, struct error *error) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", change.value);
    return !change.key ||
           override_key(json, change.key, isnan(change.value) ? "null" : digits, error);
}

bool study_variant(const struct study *study, struct question question, struct scenario *variant,
                   struct error *error) {
    cJSON *json = cJSON_Duplicate(study->json, true);
    bool valid = apply(study->changes, json, error) && apply(question.changes, json, error) &&
                 apply_number(question.change, json, error) &&
                 apply_number(question.sought, json, error) && scenario_read(json, variant, error);
    cJSON_Delete(json);
    if (valid && !scenario_borrow_traces(variant, study->base, error)) {
        scenario_free(variant);
        return false;
    }
    return valid;
}

struct study study_for_task(const struct study *study, size_t tasks) {
    struct study own = *study;
    size_t threads = own.options.parallel.threads ? own.options.parallel.threads : usable_cores();
    own.options.parallel =
        (struct parallel){.threads = tasks && threads > tasks ? threads / tasks : 1};
    return own;
}

struct study study_in_memory(const struct study *study) {
    struct study own = *study;
    own.options = (struct run_options){ENGINE_MEMORY, study->options.seed, study->options.parallel};
    return own;
}

bool what_if(const struct study *study, struct question question, struct what_if *outcome,
             struct error *error) {
    error = error ? error : &(struct error){0};
    *outcome = (struct what_if){0};
    if (interrupted() || !study_variant(study, question, &outcome->variant, error)) {
        return interrupted() ? fail(error, "interrupted") : false;
    }
    const struct scenario *variant = &outcome->variant;
    outcome->arms =
        question.arm == ALL_ARMS
            ? *variant
            : arm_alone(variant, question.arm == LAST_ARM ? arm_count(variant) - 1 : question.arm);
    outcome->arms.runs = question.runs ? question.runs : variant->runs;
    struct run_options options = study->options;
    options.seed = question.is_fresh ? fresh_seed(options.seed) : options.seed;
    options.first_run = question.first_run;
    options.stops_at_failure = question.stops_at_failure;
    return comparison_run(&outcome->arms, &options, &outcome->comparison, error);
}

void what_if_free(struct what_if *outcome) {
    comparison_free(&outcome->comparison);
    scenario_free(&outcome->variant);
}

struct judgement put_to_test(const struct study *study, struct question question,
                             struct what_if *kept) {
    struct judgement judgement = {.slack = -INFINITY, NAN, NAN, .run = question.first_run};
    struct what_if own;
    struct what_if *outcome = kept ? kept : &own;
    question.stops_at_failure = true;
    if (what_if(study, question, outcome, &judgement.why)) {
        const struct comparison *comparison = &outcome->comparison;
        judgement = comparison->hardest.passed ? judge_arm(&outcome->arms, comparison->summaries, 1)
                                               : comparison->hardest;
        judgement.seed = comparison->hardest.seed;
    }
    if (!kept) {
        what_if_free(&own);
    }
    return judgement;
}

int64_t calls_a_run(const struct scenario *scenario) {
    int64_t calls = 0;
    for (size_t i = 0; i < scenario->classes.count; i++) {
        calls += scenario->rows[i].workload->jobs * scenario->rows[i].workload->calls;
    }
    return larger(1, calls);
}

int64_t fresh_run_count(const struct scenario *scenario) {
    int64_t affordable = smaller(MOST_FRESH_RUNS, FRESH_CALLS / calls_a_run(scenario));
    return larger(larger(LEAST_FRESH_RUNS, scenario->runs), affordable);
}

uint64_t fresh_seed(uint64_t seed) {
    return random_derive(seed, FRESH_LABEL);
}
