/* `plan --tiers`: each tier is a set of changes, which gets the same test as a value of a key. */
#include "commands/search/plan.h"
#include "common/file.h"

enum { MOST_TIERS = 100 };

#define EXAMPLE "{\"name\": \"small\", \"price\": 50, \"rpm\": 500, \"tpm\": 200000}"

struct tier {
    const char *name;
    double price;
    cJSON *changes;
    struct scenario scenario;
};

struct tiers {
    const struct study *study;
    const struct plan_request *request;
    struct tier of[MOST_TIERS]; /* by rising price, and equals in the order of the file */
    size_t count;
    cJSON *answers[MOST_STRATEGIES]; /* by arm; NULL where no rule covers it */
};

static bool add_tier(const cJSON *list, const cJSON *item, struct tiers *tiers,
                     struct error *error) {
    const char *endpoint = tiers->request->endpoint;
    struct tier tier = {json_string(item, "name", ""), json_number(item, "price")};
    if (!*tier.name || !is_printable(tier.name) || !(tier.price >= 0 && isfinite(tier.price)) ||
        cJSON_GetArraySize(item) < 3) {
        return fail(error, "tier %zu needs a name, a price from 0 and its limits, as in " EXAMPLE,
                    tiers->count + 1);
    }
    if (json_find(list, "name", tier.name) != item) {
        return fail(error, "\"%.80s\" is listed twice", tier.name);
    }
    tier.changes = cJSON_CreateObject();
    for (const cJSON *setting = item->child; setting; setting = setting->next) {
        char *value = cJSON_PrintUnformatted(setting);
        if (index_of(setting->string, (const char *[]){"name", "price", NULL}) < 0) {
            change_add(tier.changes, value, "%s%s%sserver.%s", endpoint ? "endpoints." : "",
                       endpoint ? endpoint : "", endpoint ? "." : "", setting->string);
        }
        cJSON_free(value);
    }
    size_t place = tiers->count++;
    for (; place && tiers->of[place - 1].price > tier.price; place--) {
        tiers->of[place] = tiers->of[place - 1];
    }
    tiers->of[place] = tier;
    return study_variant(tiers->study, (struct question){tier.changes}, &tiers->of[place].scenario,
                         error) ||
           fail_at(error, "\"%.80s\"", tier.name);
}

static bool read_tiers(const cJSON *list, struct tiers *tiers, struct error *error) {
    const struct scenario *base = tiers->study->base;
    if (base->endpoints.count > 1 && !tiers->request->endpoint) {
        return fail(error, "--tiers: say which endpoint they are for, such as --endpoint %s",
                    endpoint_at(base, 0)->name);
    }
    bool valid =
        (cJSON_IsArray(list) && list->child && cJSON_GetArraySize(list) <= MOST_TIERS) ||
        fail(error, "expected a list in [ ] of 1 to %d tiers, such as " EXAMPLE, MOST_TIERS);
    for (const cJSON *item = list->child; valid && item; item = item->next) {
        valid = add_tier(list, item, tiers, error);
    }
    return valid || fail_at(error, "%s", tiers->request->tiers);
}

/* On the scenario's own runs and then on fresh ones. `unknown` and `answer` may be NULL. */
static bool holds(struct key_search search, const struct tier *tier, const struct unknown *unknown,
                  cJSON *answer, struct error *why) {
    search.study.changes = tier->changes;
    search.changes = unknown ? unknown->changes : NULL;
    struct judgement judgement = key_search_try(&search, 0, answer);
    *why = judgement.why;
    if (judgement.passed) {
        judgement = key_search_confirm(&search, 0, 0, fresh_run_count(&tier->scenario));
        error_set(why, "on a fresh seed, %s (`run --seed %llu` has that run)",
                  judgement.why.message, (unsigned long long)judgement.seed);
    }
    return judgement.passed;
}

static void put_choice(cJSON *answer, const char *name_key, const char *price_key,
                       const struct tier *tier) {
    json_put(answer, name_key, json_text(tier ? tier->name : NULL));
    json_put(answer, price_key, json_figure(tier ? tier->price : NAN));
}

/* Adds the verdict on one tier, and returns whether it holds under every window. */
static bool judge_tier(const struct tiers *tiers, struct key_search search, const struct tier *tier,
                       cJSON *answer) {
    struct error why;
    bool is_first = cJSON_IsNull(json_get(answer, "tier"));
    bool passed = holds(search, tier, NULL, is_first ? answer : NULL, &why);
    if (passed && is_first) {
        put_choice(answer, "tier", "value", tier);
        cJSON_AddNumberToObject(answer, "fresh_runs", (double)fresh_run_count(&tier->scenario));
    }
    cJSON *verdict = json_add_to(answer, "tiers");
    put_choice(verdict, "name", "price", tier);
    cJSON_AddBoolToObject(verdict, "passed", passed);
    search.study.changes = tier->changes;
    bool passes_own_runs = passed || key_search_try(&search, 0, NULL).passed;
    json_put(verdict, "binds", key_search_binds(&search, passes_own_runs ? NAN : 0, false));
    struct unknowns unknowns = unknowns_of(&tier->scenario);
    bool is_safe = passed;
    for (size_t i = 0; is_safe && tiers->request->tries_unknowns && i < unknowns.count; i++) {
        const struct unknown *each = &unknowns.of[i];
        if (each->is_window && !each->is_given) {
            is_safe = holds(search, tier, each, NULL, &why);
            error_set(&why, "under a %s window, %s", each->value, why.message);
        }
    }
    unknowns_free(&unknowns);
    cJSON_AddBoolToObject(verdict, "safe", is_safe);
    json_put(verdict, "reason", json_text(is_safe ? NULL : why.message));
    return is_safe;
}

/* The first from `tier` on that holds under one unknown and under any that `crossed` has crossed.
 * NULL if there is none. */
static const struct tier *first_to_hold(const struct tiers *tiers, struct key_search search,
                                        const struct tier *tier, const struct unknown *unknown,
                                        const struct unknowns *crossed) {
    for (; tier && tier < tiers->of + tiers->count; tier++) {
        bool passed = holds(search, tier, unknown, NULL, &(struct error){0});
        for (size_t i = crossed->count; passed && i < crossed->crossed_count; i++) {
            passed = holds(search, tier, &crossed->of[i], NULL, &(struct error){0});
        }
        if (passed) {
            return tier;
        }
    }
    return NULL;
}

/* The cheapest tier under each unknown besides the windows, which have the safe tier. */
static void add_unknowns(const struct tiers *tiers, struct key_search search, cJSON *answer) {
    struct unknowns unknowns = unknowns_of(&tiers->of[tiers->count - 1].scenario);
    for (const struct unknown *each = unknowns.of; each < unknowns.of + unknowns.count; each++) {
        if (each->is_window) {
            continue;
        }
        cJSON *entry = unknown_add(each, answer);
        const struct tier *tier =
            first_to_hold(tiers, search, tiers->of, each, &(struct unknowns){0});
        put_choice(entry, "tier", "value", tier);
        if (each->compounds) {
            put_choice(entry, "safe_tier", "safe_value",
                       first_to_hold(tiers, search, tier, each, &unknowns));
        }
    }
    unknowns_free(&unknowns);
}

static bool answer_arm(void *context, size_t arm, struct error *error) {
    (void)error;
    struct tiers *tiers = context;
    struct key_search search = {study_for_task(tiers->study, arm_count(tiers->study->base)), arm};
    struct scenario alone = arm_alone(tiers->study->base, arm);
    if (!arm_has_rule(&alone)) {
        return true;
    }
    cJSON *answer = tiers->answers[arm] = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "strategy", alone.rows->arm_name);
    put_choice(answer, "tier", "value", NULL);
    size_t safe = 0;
    while (safe < tiers->count && !judge_tier(tiers, search, &tiers->of[safe], answer)) {
        safe++;
    }
    if (tiers->request->tries_unknowns) {
        put_choice(answer, "safe_tier", "safe_value",
                   safe < tiers->count ? &tiers->of[safe] : NULL);
        add_unknowns(tiers, search, answer);
    }
    if (cJSON_IsNull(json_get(answer, "tier"))) {
        json_put(answer, "rows", cJSON_CreateArray());
        cJSON_AddStringToObject(answer, "reason", "No tier meets the rules.");
    }
    return true;
}

/* The result has the scenario of the cheapest tier that any strategy chose. */
static void choose(struct tiers *tiers, const cJSON *list, cJSON *result) {
    size_t arms = arm_count(tiers->study->base);
    parallel_for(&tiers->study->options.parallel, arms, answer_arm, tiers, &(struct error){0});
    cJSON *answers = cJSON_CreateArray();
    for (size_t i = 0; i < arms; i++) {
        cJSON_AddItemToArray(answers, tiers->answers[i]);
    }
    const struct tier *shown = tiers->of;
    while (shown + 1 < tiers->of + tiers->count && !json_find(answers, "tier", shown->name)) {
        shown++;
    }
    struct unknowns unknowns = unknowns_of(&shown->scenario);
    scenario_describe(&shown->scenario, result);
    cJSON_AddStringToObject(result, "find", "price");
    cJSON_AddStringToObject(result, "seeks", "least");
    cJSON_AddStringToObject(result, "window", unknowns.own_window);
    cJSON_AddBoolToObject(result, "window_given", unknowns.is_window_given);
    json_put(result, "tiers", cJSON_Duplicate(list, true));
    cJSON_AddStringToObject(result, "shown_tier", shown->name);
    json_put(result, "endpoint", json_text(tiers->request->endpoint));
    json_put(result, "rules", cJSON_Duplicate(tiers->study->base->expect, true));
    json_put(result, "answers", answers);
    unknowns_free(&unknowns);
}

bool plan_tiers(const struct study *study, const struct plan_request *request, cJSON *result,
                struct error *error) {
    struct tiers tiers = {study, request};
    cJSON *list = json_read_file(request->tiers, MIB, error);
    bool fine = list && read_tiers(list, &tiers, error);
    if (fine && result) {
        choose(&tiers, list, result);
    }
    for (size_t i = 0; i < tiers.count; i++) {
        cJSON_Delete(tiers.of[i].changes);
        scenario_free(&tiers.of[i].scenario);
    }
    cJSON_Delete(list);
    return fine;
}
