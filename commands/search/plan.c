#include "commands/search/plan.h"

#include "commands/search/bounds.h"
#include "commands/search/confirm.h"
#include "commands/study/bottleneck.h"
#include "common/memory.h"
#include "common/platform/waiting.h"
#include "sim/scenario/overrides.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const findable[] = {"server.rpm",      "server.tpm",        "server.itpm",
                                       "server.otpm",     "server.rpd",        "server.tpd",
                                       "server.capacity", "workload.workers",  "workload.rate",
                                       "workload.scale",  "server.queue.size", NULL};

/* One arm under one window. */
struct part {
    struct key_search search;
    struct stretch works;
    struct confirmed confirmed;
    bool is_unbounded;
};

struct planning {
    const struct study *study;
    const char *key;
    size_t windows;     /* that are tried: the scenario's own, and then the others in turn */
    struct part *parts; /* by arm and window */
    cJSON **answers;    /* by arm; NULL where no rule covers it */
};

/* A listed strategy's key is sought for it alone. */
static bool key_concerns(const struct scenario *base, const char *key, size_t arm) {
    size_t length = key_strategy_length(key);
    for (size_t i = 0; length && i < arm_count(base); i++) {
        const char *name = arm_alone(base, i).rows->arm_name;
        if (strlen(name) == length && starts_with(key + strlen("strategies."), name)) {
            return i == arm;
        }
    }
    return true;
}

bool plan_check(const struct study *study, const char *key, struct error *error) {
    const char *in_class = starts_with(key, "classes.") ? strstr(key, ".workload.") : NULL;
    const char *plain = in_class ? in_class + 1 : key_in_server(key);
    if (key_strategy_length(key)) {
        if (!ends_with(key, ".hedge_after") && !strstr(key, ".weights.")) {
            return fail(error,
                        "--find: \"%.80s\" cannot be sought; of a strategy's keys, hedge_after and "
                        "weights.ENDPOINT can, and `tune` searches the rest",
                        key);
        }
    } else if (index_of(plain, findable) < 0) {
        error_set(error, "--find: \"%.80s\" cannot be sought", key);
        error_suggest(error, plain, findable);
        return false;
    }
    struct scenario variant;
    char digits[32];
    snprintf(digits, sizeof digits, "%g", key_probe_value(key));
    if (!study_variant(study, &(struct change){key, digits}, 1, &variant, error)) {
        return fail_at(error, "--find %s", key);
    }
    bool is_judged = false;
    for (size_t arm = 0; arm < arm_count(&variant); arm++) {
        struct scenario alone = arm_alone(&variant, arm);
        is_judged = is_judged || (arm_has_rule(&alone) && key_concerns(&variant, key, arm));
    }
    scenario_free(&variant);
    return is_judged || !study->base->rule_count ||
           fail(error, "--find %s: no rule covers that strategy", key);
}

static bool key_is_limit(const char *key) {
    return starts_with(key_in_server(key), "server.") && !ends_with(key, ".capacity") &&
           !ends_with(key, ".queue.size");
}

static bool passes_with(const struct key_search *search, struct change change, double value) {
    struct key_search changed = {search->study, search->options, search->arm, search->key, change};
    return key_search_try(&changed, value, NULL).passed;
}

/* Adds those of the object's keys that, lifted alone, let a failing value pass. */
static void add_binds(const struct key_search *search, double failing_value, const char *prefix,
                      const cJSON *object, cJSON *binds) {
    /* A limit is raised rather than removed, since other keys may need it. */
    static const struct change lifts[] = {
        {"server.rpm", "1e10"},       {"server.tpm", "1e10"},        {"server.itpm", "1e10"},
        {"server.otpm", "1e10"},      {"server.rpd", "1e10"},        {"server.tpd", "1e10"},
        {"server.capacity", "1e6"},   {"server.queue.size", "null"}, {"server.slow_down", "null"},
        {"server.quota", "null"},     {"server.faults", "null"},     {"workload.workers", "null"},
        {"workload.deadline", "null"}};
    struct text key = {0};
    for (const struct change *lift = lifts; lift < lifts + COUNT_OF(lifts); lift++) {
        const cJSON *setting = json_at(object, lift->key);
        text_clear(&key);
        text_printf(&key, "%s%s", prefix, lift->key);
        if ((cJSON_IsNumber(setting) || (setting && setting->child)) &&
            (!search->key || strcmp(key.data, search->key) != 0) &&
            passes_with(search, (struct change){key.data, lift->value}, failing_value)) {
            cJSON_AddItemToArray(binds, cJSON_CreateString(key.data));
        }
    }
    text_free(&key);
}

cJSON *plan_binds(const struct key_search *search, double failing_value, bool has_answer) {
    const struct scenario *base = search->study->base;
    cJSON *binds = cJSON_CreateArray();
    if (has_answer && !key_seeks_greatest(search->key)) {
        cJSON_AddItemToArray(binds, cJSON_CreateString(search->key));
    }
    if (isnan(failing_value)) {
        return binds;
    }
    const cJSON *endpoint;
    cJSON_ArrayForEach (endpoint, json_get(base->filled, "endpoints")) {
        char prefix[96];
        snprintf(prefix, sizeof prefix, "endpoints.%s.", json_string(endpoint, "name", ""));
        add_binds(search, failing_value, prefix, endpoint, binds);
    }
    add_binds(search, failing_value, "", base->filled, binds);
    struct text key = {0};
    char uncapped[32];
    text_printf(&key, "strategies.%s.concurrency", arm_alone(base, search->arm).rows->arm_name);
    snprintf(uncapped, sizeof uncapped, "%d", UNCAPPED_CONCURRENCY);
    if (passes_with(search, (struct change){key.data, uncapped}, failing_value)) {
        cJSON_AddItemToArray(binds, cJSON_CreateString("its own concurrency"));
    }
    text_free(&key);
    return binds;
}

static int by_value(const void *a, const void *b) {
    double gap = ((const struct trial *)a)->value - ((const struct trial *)b)->value;
    return (gap > 0) - (gap < 0);
}

static cJSON *trials_json(struct key_search *search) {
    qsort(search->trials, search->trial_count, sizeof *search->trials, by_value);
    cJSON *list = cJSON_CreateArray();
    for (const struct trial *trial = search->trials; trial < search->trials + search->trial_count;
         trial++) {
        cJSON *entry = cJSON_CreateObject();
        json_put(entry, "value", json_figure(trial->value));
        cJSON_AddBoolToObject(entry, "passed", trial->passed);
        json_put(entry, "success_rate", json_figure(trial->success_rate));
        json_put(entry, "p99_s", json_figure(trial->p99_s));
        cJSON_AddItemToArray(list, entry);
    }
    return list;
}

/* The trials are in order of value. */
static void explain_none(const struct part *part, cJSON *answer) {
    const struct key_search *search = &part->search;
    const struct trial *closest = search->trials;
    for (size_t i = 1; i < search->trial_count; i++) {
        /* Among equals, the most generous value: there the key itself is least in the way. */
        double gap = search->trials[i].shortfall - closest->shortfall;
        closest = gap < 0 || (gap == 0 && !key_seeks_greatest(search->key)) ? &search->trials[i]
                                                                            : closest;
    }
    struct error reason;
    if (part->works.first < 0 && closest->value >= MOST_WHOLE_VALUE) {
        error_set(&reason, "No value is enough: even with no limit to speak of, %s.",
                  closest->why.message);
    } else if (part->works.first < 0) {
        error_set(&reason,
                  "No value from %.9g to %.9g meets the rules. The closest is %.9g, where %s.",
                  search->trials[0].value, search->trials[search->trial_count - 1].value,
                  closest->value, closest->why.message);
    } else {
        error_set(&reason,
                  "%.9g meets the rules in the first runs, but no value holds on fresh seeds: even "
                  "at %.9g, %s. `run --seed %llu` has that run.",
                  key_search_value(search, part->works.first), part->confirmed.failure.value,
                  part->confirmed.failure.why.message,
                  (unsigned long long)part->confirmed.failure.seed);
    }
    json_put(answer, "reason", cJSON_CreateString(reason.message));
    json_put(answer, "binds",
             plan_binds(search, part->works.first < 0 ? closest->value : NAN, false));
    json_put(answer, "rows", cJSON_CreateArray());
    json_put(answer, "bound", cJSON_CreateNull());
}

static bool search_part(void *context, size_t index, struct error *error) {
    struct planning *planning = context;
    const struct study *study = planning->study;
    struct part *part = &planning->parts[index];
    size_t arm = index / planning->windows;
    struct scenario alone = arm_alone(study->base, arm);
    if (!arm_has_rule(&alone) || !key_concerns(study->base, planning->key, arm)) {
        return true;
    }
    struct key_search *search = &part->search;
    *search = (struct key_search){
        study, study_task_options(study, arm_count(study->base) * planning->windows), arm,
        planning->key};
    size_t nth = index % planning->windows;
    if (nth) {
        search->other_change = windows_of(study->base).changes[nth];
        search->options.engine = ENGINE_MEMORY;
    }
    part->works = key_search_run(search);
    part->is_unbounded =
        part->works.first == search->search.first_step && !search->starts_at_arithmetic &&
        (key_seeks_greatest(search->key) || key_is_limit(search->key) ||
         ends_with(search->key, ".queue.size") || starts_with(search->key, "endpoints."));
    part->confirmed = part->works.first < 0 || part->is_unbounded
                          ? (struct confirmed){key_search_value(search, part->works.first), NAN}
                          : confirm(search, part->works);
    return !interrupted() || fail(error, "interrupted");
}

static bool is_easier(const char *key, double value, double than) {
    return key_seeks_greatest(key) ? value <= than : value >= than;
}

/* Adds the answer under each other window, and the value that holds under all of them. */
static void add_windows(const struct planning *planning, const struct part *parts, cJSON *answer) {
    double value = parts->confirmed.value;
    double safe = value;
    cJSON *windows = cJSON_AddArrayToObject(answer, "windows");
    for (const struct part *part = parts + 1; part < parts + planning->windows; part++) {
        double there = part->confirmed.value;
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "window", part->search.other_change.value);
        cJSON_AddBoolToObject(entry, "holds",
                              is_easier(planning->key, value, there) &&
                                  holds_at(&part->search, value, 0));
        json_put(entry, "value", json_figure(there));
        cJSON_AddItemToArray(windows, entry);
        safe = isnan(safe) || is_easier(planning->key, safe, there) ? safe : there;
    }
    for (const struct part *part = parts; part < parts + planning->windows; part++) {
        /* Only where more can be worse does an easier value need as many runs again. */
        int64_t fresh_runs = part->works.last < 0 ? 0 : part->search.fresh_runs;
        if (!isnan(safe) && safe != part->confirmed.value &&
            !holds_at(&part->search, safe, fresh_runs)) {
            safe = NAN;
        }
    }
    json_put(answer, "safe_value", json_figure(safe));
}

static bool answer_arm(void *context, size_t arm, struct error *error) {
    struct planning *planning = context;
    struct part *part = &planning->parts[arm * planning->windows];
    struct key_search *search = &part->search;
    if (!search->study) {
        return true;
    }
    bool is_greatest = key_seeks_greatest(search->key);
    bool at_start = part->works.first == search->search.first_step;
    double value = part->confirmed.value;
    double far_end = isnan(value) ? NAN : key_search_value(search, part->works.last);
    cJSON *answer = planning->answers[arm] = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "strategy", arm_alone(search->study->base, arm).rows->arm_name);
    json_put(answer, "value", json_figure(value));
    json_put(answer, "reason", cJSON_CreateNull());
    cJSON_AddBoolToObject(answer, "unbounded", part->is_unbounded);
    json_put(answer, "spread", json_figure(part->confirmed.spread));
    cJSON_AddNumberToObject(answer, "fresh_runs", (double)part->confirmed.fresh_runs);
    json_put(answer, "works_from", json_figure(is_greatest ? NAN : value));
    json_put(answer, "works_to",
             json_figure(!is_greatest         ? far_end
                         : part->is_unbounded ? NAN
                                              : value));
    cJSON_AddArrayToObject(answer, "fails_at");
    if (!isnan(value)) {
        key_search_add_trial(search, key_search_try(search, value, answer));
        double failing = at_start ? NAN : key_search_value(search, part->works.first - 1);
        json_put(answer, "binds", plan_binds(search, failing, !part->is_unbounded));
    }
    json_put(answer, "tried", trials_json(search));
    if (isnan(value)) {
        explain_none(part, answer);
    }
    double bound = json_number(answer, "bound");
    json_put(answer, "headroom", json_figure((is_greatest ? bound / value : value / bound) - 1));
    if (planning->windows > 1) {
        add_windows(planning, part, answer);
    }
    return !interrupted() || fail(error, "interrupted");
}

/* A rate that is sought is not in the scenario, which would then be stated as a batch. So the
 * result has the scenario as it was at the first answer. */
static void state_load_at_answer(const struct study *study, const char *key, cJSON *result) {
    double value = NAN;
    const cJSON *answer;
    cJSON_ArrayForEach (answer, json_get(result, "answers")) {
        value = isnan(value) ? json_number(answer, "value") : value;
    }
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", isnan(value) ? key_probe_value(key) : value);
    struct scenario variant;
    struct error checked_before;
    if (ends_with(key, "workload.rate") &&
        study_variant(study, &(struct change){key, digits}, 1, &variant, &checked_before)) {
        json_put(result, "scenario", cJSON_Duplicate(variant.filled, true));
        scenario_free(&variant);
    }
}

bool plan_run(const struct study *study, const char *key, bool try_other_windows, cJSON *result,
              bool *all_found, struct error *error) {
    const struct scenario *base = study->base;
    size_t count = arm_count(base);
    bool has_limit = key_is_limit(key);
    for (size_t i = 0; i < base->rows_per_arm; i++) {
        has_limit = has_limit || limits_any(base->rows[i].workload->limits);
    }
    const struct endpoint *endpoints = base->endpoints.items;
    for (size_t i = 0; i < base->endpoints.count; i++) {
        has_limit = has_limit || limits_any(endpoint_limits(&endpoints[i], base->rows->workload));
    }
    size_t windows = has_limit && try_other_windows ? windows_of(base).count : 1;
    struct planning planning = {study, key, windows, allocate(count * windows, sizeof(struct part)),
                                allocate(count, sizeof(cJSON *))};
    struct parallel quietly = {study->options.parallel.threads};
    bool finished =
        parallel_for(&study->options.parallel, count * windows, search_part, &planning, error) &&
        parallel_for(&quietly, count, answer_arm, &planning, error);
    cJSON_AddStringToObject(result, "find", key);
    cJSON_AddStringToObject(result, "seeks", key_seeks_greatest(key) ? "greatest" : "least");
    cJSON_AddStringToObject(result, "window", windows_of(base).own);
    cJSON_AddBoolToObject(result, "window_given", windows_of(base).are_given);
    json_put(result, "rules", rule_texts_json(base));
    cJSON *answers = cJSON_AddArrayToObject(result, "answers");
    for (size_t i = 0; i < count; i++) {
        if (cJSON_AddItemToArray(answers, planning.answers[i])) {
            *all_found = *all_found && !isnan(json_number(planning.answers[i], "value"));
        }
    }
    state_load_at_answer(study, key, result);
    for (size_t i = 0; i < count * windows; i++) {
        key_search_free(&planning.parts[i].search);
    }
    free(planning.parts);
    free((void *)planning.answers);
    return finished;
}
