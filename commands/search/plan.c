/* `plan --find`: a search for each arm, under its own settings and under each unknown. */
#include "commands/search/plan.h"

#include "common/memory.h"
#include "sim/scenario/overrides.h"

#include <stdlib.h>

/* Fresh seeds from here on have had no part in any margin. */
enum { FAR_RUN = 1000000 };

struct planning {
    const struct study *study;
    const struct plan_request *request;
    struct unknowns unknowns;
    struct key_search *parts;        /* for each arm: its own, and then one for each unknown */
    cJSON *answers[MOST_STRATEGIES]; /* by arm; NULL where no rule covers it */
};

/* Whether a rule covers the arm. A listed strategy's key is sought for it alone. */
static bool is_judged(const struct scenario *base, const char *key, size_t arm) {
    struct scenario alone = arm_alone(base, arm);
    size_t length = key_strategy_length(key);
    for (size_t i = 0; length && i < arm_count(base); i++) {
        const char *name = arm_alone(base, i).rows->arm_name;
        if (i != arm && strlen(name) == length && starts_with(key + strlen("strategies."), name)) {
            return false;
        }
    }
    return arm_has_rule(&alone);
}

/* `probe` gets the scenario with some value of the key. On failure there is nothing to free. */
static bool check_key(const struct study *study, const char *key, struct scenario *probe,
                      struct error *error) {
    if (key_strategy_length(key) && !ends_with(key, ".hedge_after") && !strstr(key, ".weights.")) {
        return fail(error,
                    "--find: \"%.80s\" cannot be sought; of a strategy's keys, hedge_after and "
                    "weights.ENDPOINT can, and `tune` searches the rest",
                    key);
    }
    if (!key_strategy_length(key) && index_of(key_plain(key), findable_keys) < 0) {
        error_set(error, "--find: \"%.80s\" cannot be sought", key);
        error_suggest(error, key_plain(key), findable_keys);
        return false;
    }
    bool any_is_judged = !study->base->rule_count;
    for (size_t arm = 0; arm < arm_count(study->base); arm++) {
        any_is_judged = any_is_judged || is_judged(study->base, key, arm);
    }
    struct question probing = {.sought = {key, key_probe_value(key)}};
    bool valid = any_is_judged ? study_variant(study, probing, probe, error)
                               : fail(error, "no rule covers that strategy");
    return valid || fail_at(error, "--find %s", key);
}

static int by_value(const void *a, const void *b) {
    double gap = ((const struct trial *)a)->value - ((const struct trial *)b)->value;
    return (gap > 0) - (gap < 0);
}

/* The answer's value may be there twice. */
static void add_trials(struct search *scale, cJSON *answer) {
    qsort(scale->tried, scale->tried_count, sizeof *scale->tried, by_value);
    for (struct trial *trial = scale->tried; trial < scale->tried + scale->tried_count; trial++) {
        if (trial > scale->tried && trial->value == trial[-1].value) {
            continue;
        }
        cJSON *entry = json_add_to(answer, "tried");
        json_put(entry, "value", json_figure(trial->value));
        cJSON_AddBoolToObject(entry, "passed", trial->judgement.passed);
        json_put(entry, "success_rate", json_figure(trial->judgement.success_rate));
        json_put(entry, "p99_s", json_figure(trial->judgement.p99_s));
    }
}

/* The trials are in order of value. */
static void explain_none(const struct key_search *search, cJSON *answer) {
    const struct trial *least = search->scale.tried;
    const struct trial *most = least + search->scale.tried_count - 1;
    const struct trial *closest = least;
    for (const struct trial *each = least + 1; each <= most; each++) {
        /* Among equals, the most generous value: there the key itself is least in the way. */
        double gap = closest->judgement.slack - each->judgement.slack;
        closest = gap < 0 || (gap == 0 && !key_seeks_greatest(search->key)) ? each : closest;
    }
    const struct trial *failure = &search->confirmed.failure;
    struct error reason;
    if (search->works.first < 0 &&
        (key_is_limit(search->key) ? most : closest)->value >= MOST_WHOLE_VALUE) {
        error_set(&reason, "No value is enough: even with no limit to speak of, %s.",
                  most->judgement.why.message);
    } else if (search->works.first < 0) {
        error_set(&reason,
                  "No value from %.9g to %.9g meets the rules. The closest is %.9g, where %s.",
                  least->value, most->value, closest->value, closest->judgement.why.message);
    } else {
        error_set(&reason,
                  "%.9g meets the rules in the first runs, but no value holds on fresh seeds: even "
                  "at %.9g, %s. `run --seed %llu` has that run.",
                  key_search_value(search, search->works.first), failure->value,
                  failure->judgement.why.message, (unsigned long long)failure->judgement.seed);
    }
    json_put(answer, "reason", cJSON_CreateString(reason.message));
    json_put(answer, "binds",
             key_search_binds(search, search->works.first < 0 ? closest->value : NAN, false));
    json_put(answer, "rows", cJSON_CreateArray());
    json_put(answer, "bound", cJSON_CreateNull());
}

/* A limit that refuses nothing is all that the load can send, so no margin need go beyond it. The
 * seeds agree far better on that value than on a ragged edge below it. */
static void stop_at_all_that_is_sent(struct key_search *own) {
    cJSON *rules = cJSON_Duplicate(own->study.base->expect, true);
    enum figure_id refused = FIGURE_REFUSED_BY + key_limit(own->key);
    cJSON_AddItemToArray(rules, json_printf("%s==0", figure_path(refused).text));
    cJSON *changes = cJSON_CreateObject();
    json_put(changes, "expect", rules);
    struct key_search stricter = {own->study, own->arm, own->key, .changes = changes};
    if (key_search_try(&stricter, own->confirmed.value, NULL).passed) {
        key_search_run(&stricter);
        struct confirmed confirmed =
            stricter.works.first < 0 ? own->confirmed : confirm_edge(&stricter);
        own->confirmed = confirmed.value < own->confirmed.value ? confirmed : own->confirmed;
    }
    free(stricter.scale.tried);
    cJSON_Delete(changes);
}

static bool search_part(void *context, size_t index, struct error *error) {
    (void)error;
    const struct planning *planning = context;
    const struct study *study = planning->study;
    const char *key = planning->request->key;
    size_t each = 1 + planning->unknowns.crossed_count;
    if (!is_judged(study->base, key, index / each)) {
        return true;
    }
    struct key_search *search = &planning->parts[index];
    *search = (struct key_search){study_for_task(study, arm_count(study->base) * each),
                                  index / each, key, planning->request->on_bracket};
    if (index % each) {
        search->study.changes = planning->unknowns.of[index % each - 1].changes;
        search->study.options.engine = ENGINE_MEMORY;
    }
    key_search_run(search);
    search->confirmed = search->works.first < 0 || search->is_unbounded
                            ? (struct confirmed){key_search_value(search, search->works.first), NAN}
                            : confirm_edge(search);
    if (key_is_limit(key) && search->confirmed.spread > 0) {
        stop_at_all_that_is_sent(search);
    }
    return true;
}

static bool is_easier(const char *key, double value, double than) {
    return key_seeks_greatest(key) ? value <= than : value >= than;
}

/* Only where more can be worse does an easier value need fresh seeds again. */
static bool also_holds(const struct key_search *search, double value) {
    return value == search->confirmed.value ||
           (is_easier(search->key, value, search->confirmed.value) &&
            key_search_try(search, value, NULL).passed &&
            (search->works.last < 0 ||
             key_search_confirm(search, value, FAR_RUN, search->fresh_runs).passed));
}

/* NAN, where no value works, is the harder. */
static double harder_of(const char *key, double one, double other) {
    return isnan(one) || is_easier(key, one, other) ? one : other;
}

/* Adds the answer under each unknown, and the value that holds under every window. */
static void add_unknowns(const struct unknowns *unknowns, const struct key_search *parts,
                         cJSON *answer) {
    const char *key = parts->key;
    double safe = parts->confirmed.value;
    size_t windows = 0;
    for (size_t i = 0; i < unknowns->count; i++) {
        double there = parts[i + 1].confirmed.value;
        cJSON *entry = unknown_add(&unknowns->of[i], answer);
        cJSON_AddBoolToObject(entry, "holds", also_holds(&parts[i + 1], parts->confirmed.value));
        json_put(entry, "value", json_figure(there));
        if (!key_seeks_greatest(key) && parts[i + 1].works.last >= 0) {
            json_put(entry, "works_to",
                     json_figure(key_search_value(&parts[i + 1], parts[i + 1].works.last)));
        }
        for (size_t k = unknowns->count; unknowns->of[i].compounds && k < unknowns->crossed_count;
             k++) {
            there = harder_of(key, there, parts[k + 1].confirmed.value);
            json_put(entry, "safe_value", json_figure(there));
        }
        if (unknowns->of[i].is_window) {
            safe = harder_of(key, safe, there);
            windows++;
        }
    }
    for (size_t i = 0; i <= windows; i++) {
        safe = also_holds(&parts[i], safe) ? safe : NAN;
    }
    if (windows) {
        unknowns_copy_windows(json_get(answer, "unknowns"), answer);
        json_put(answer, "safe_value", json_figure(safe));
    }
}

static bool answer_arm(void *context, size_t arm, struct error *error) {
    (void)error;
    struct planning *planning = context;
    struct key_search *search = &planning->parts[arm * (1 + planning->unknowns.crossed_count)];
    if (!search->key) {
        return true;
    }
    bool is_greatest = key_seeks_greatest(search->key);
    bool at_start = search->works.first == search->scale.first_step;
    double value = search->confirmed.value;
    double far_end = isnan(value) ? NAN : key_search_value(search, search->works.last);
    cJSON *answer = planning->answers[arm] = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "strategy", arm_alone(search->study.base, arm).rows->arm_name);
    json_put(answer, "value", json_figure(value));
    json_put(answer, "reason", cJSON_CreateNull());
    cJSON_AddBoolToObject(answer, "unbounded", search->is_unbounded);
    json_put(answer, "spread", json_figure(search->confirmed.spread));
    cJSON_AddNumberToObject(answer, "fresh_runs", (double)search->confirmed.fresh_runs);
    json_put(answer, "works_from", json_figure(is_greatest ? NAN : value));
    json_put(answer, "works_to",
             json_figure(!is_greatest           ? far_end
                         : search->is_unbounded ? NAN
                                                : value));
    if (!isnan(value)) {
        struct trial own = {.value = value, key_search_try(search, value, answer)};
        search_keep(&search->scale, own);
        double failing = at_start ? NAN : key_search_value(search, search->works.first - 1);
        json_put(answer, "binds", key_search_binds(search, failing, !search->is_unbounded));
    }
    add_trials(&search->scale, answer);
    if (isnan(value)) {
        explain_none(search, answer);
    }
    double bound = json_number(answer, "bound");
    json_put(answer, "headroom", json_figure((is_greatest ? bound / value : value / bound) - 1));
    add_unknowns(&planning->unknowns, search, answer);
    return true;
}

/* A rate that is sought is not in the scenario, which would then be stated as a batch. So the
 * result has the scenario as it was at the first answer. */
static void state_load_at_answer(const struct study *study, const char *key, cJSON *result) {
    double value = NAN;
    JSON_EACH (answer, json_get(result, "answers")) {
        value = isnan(value) ? json_number(answer, "value") : value;
    }
    struct question question = {.sought = {key, isnan(value) ? key_probe_value(key) : value}};
    struct scenario variant;
    if (ends_with(key, "workload.rate") &&
        study_variant(study, question, &variant, &(struct error){0})) {
        json_put(result, "scenario", cJSON_Duplicate(variant.filled, true));
        scenario_free(&variant);
    }
}

bool plan_key(const struct study *study, const struct plan_request *request, cJSON *result,
              struct error *error) {
    struct scenario probe;
    if (!check_key(study, request->key, &probe, error)) {
        return false;
    }
    struct unknowns unknowns = unknowns_of(&probe);
    struct planning planning = {study, request,
                                request->tries_unknowns ? unknowns : (struct unknowns){0}};
    scenario_free(&probe);
    size_t arms = result ? arm_count(study->base) : 0;
    size_t parts = arms * (1 + planning.unknowns.crossed_count);
    planning.parts = allocate(parts, sizeof *planning.parts);
    parallel_for(&study->options.parallel, parts, search_part, &planning, error);
    parallel_for(&(struct parallel){study->options.parallel.threads}, arms, answer_arm, &planning,
                 error);
    if (result) {
        cJSON_AddStringToObject(result, "find", request->key);
        cJSON_AddStringToObject(result, "seeks",
                                key_seeks_greatest(request->key) ? "greatest" : "least");
        cJSON_AddStringToObject(result, "window", unknowns.own_window);
        cJSON_AddBoolToObject(result, "window_given", unknowns.is_window_given);
        json_put(result, "rules", cJSON_Duplicate(study->base->expect, true));
        cJSON *answers = cJSON_AddArrayToObject(result, "answers");
        for (size_t i = 0; i < arms; i++) {
            cJSON_AddItemToArray(answers, planning.answers[i]);
        }
        state_load_at_answer(study, request->key, result);
    }
    for (size_t i = 0; i < parts; i++) {
        free(planning.parts[i].scale.tried);
    }
    unknowns_free(&unknowns);
    free(planning.parts);
    return true;
}
