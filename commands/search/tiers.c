#include "commands/search/tiers.h"

#include "commands/search/bounds.h"
#include "commands/search/plan.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/platform/waiting.h"
#include "sim/scenario/overrides.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TIERS = 100 };

#define EXAMPLE "{\"name\": \"small\", \"price\": 50, \"rpm\": 500, \"tpm\": 200000}"

static const char *name_of(const struct tier *tier) {
    return json_string(tier->item, "name", "");
}

static double price_of(const struct tier *tier) {
    return json_number(tier->item, "price");
}

static bool apply_tier(const struct study *study, const char *endpoint, struct tier *tier,
                       struct error *error) {
    tier->json = cJSON_Duplicate(study->json, true);
    bool valid = true;
    for (const cJSON *setting = tier->item->child; valid && setting; setting = setting->next) {
        if (index_of(setting->string, (const char *[]){"name", "price", NULL}) < 0) {
            struct text key = {0};
            text_printf(&key, endpoint ? "endpoints.%s." : "%s", endpoint ? endpoint : "");
            text_printf(&key, "server.%s", setting->string);
            char *value = cJSON_PrintUnformatted(setting);
            valid = override_key(tier->json, key.data, value, error);
            cJSON_free(value);
            text_free(&key);
        }
    }
    return valid &&
           study_variant(&(struct study){tier->json, study->base}, NULL, 0, &tier->scenario, error);
}

/* Keeps the tiers in order of price, and equals in the order of the file. */
static bool add_tier(const cJSON *item, struct tiers *tiers, struct error *error) {
    struct tier tier = {item};
    double price = price_of(&tier);
    if (!*name_of(&tier) || !is_printable(name_of(&tier)) || !(price >= 0 && isfinite(price)) ||
        cJSON_GetArraySize(item) < 3) {
        return fail(error, "tier %zu needs a name, a price from 0 and its limits, as in " EXAMPLE,
                    tiers->count + 1);
    }
    for (size_t i = 0; i < tiers->count; i++) {
        if (strcmp(name_of(&tiers->items[i]), name_of(&tier)) == 0) {
            return fail(error, "\"%.80s\" is listed twice", name_of(&tier));
        }
    }
    size_t place = tiers->count++;
    for (; place && price_of(&tiers->items[place - 1]) > price; place--) {
        tiers->items[place] = tiers->items[place - 1];
    }
    tiers->items[place] = tier;
    return true;
}

bool tiers_read(const struct study *study, const char *path, const char *endpoint,
                struct tiers *tiers, struct error *error) {
    const struct endpoint *endpoints = study->base->endpoints.items;
    if (study->base->endpoints.count && !endpoint) {
        return fail(error, "--tiers: say which endpoint they are for, such as --endpoint %s",
                    endpoints->name);
    }
    tiers->endpoint = endpoint;
    tiers->list = json_read_file(path, MIB, error);
    if (!tiers->list) {
        return false;
    }
    int count = cJSON_IsArray(tiers->list) ? cJSON_GetArraySize(tiers->list) : 0;
    if (count < 1 || count > MOST_TIERS) {
        return fail(error, "%s: expected a list in [ ] of 1 to %d tiers, such as " EXAMPLE, path,
                    MOST_TIERS);
    }
    tiers->items = allocate((size_t)count, sizeof *tiers->items);
    for (const cJSON *item = tiers->list->child; item; item = item->next) {
        if (!add_tier(item, tiers, error)) {
            return fail_at(error, "%s", path);
        }
    }
    for (struct tier *tier = tiers->items; tier < tiers->items + count; tier++) {
        if (!apply_tier(study, endpoint, tier, error)) {
            return fail_at(error, "%s: \"%.80s\"", path, name_of(tier));
        }
    }
    return true;
}

/* On the scenario's own runs and then on fresh ones. `answer` is optional, and gets the rows. */
static bool holds(const struct key_search *search, cJSON *answer, struct error *why) {
    struct trial trial = key_search_try(search, 0, answer);
    *why = trial.why;
    for (int64_t run = 0; trial.passed && run < search->fresh_runs; run++) {
        trial = key_search_try_fresh(search, 0, run);
        error_set(why, "on a fresh seed, %s (`run --seed %llu` has that run)", trial.why.message,
                  (unsigned long long)trial.seed);
    }
    return trial.passed;
}

/* The verdict on one tier. If it passes, `answer` may get its rows. */
static cJSON *judge_tier(struct key_search search, const struct tier *tier, bool try_other_windows,
                         cJSON *answer) {
    struct scenario alone = arm_alone(&tier->scenario, search.arm);
    double carried = arithmetic_share(&alone, search.options.seed);
    bool is_enough = carried >= share_to_carry(&alone);
    struct error why;
    error_set(&why, "the load lasts, and is %.4g%% of what the limits and slots allow",
              100 / carried);
    bool passed = is_enough && holds(&search, answer, &why);
    cJSON *verdict = cJSON_CreateObject();
    cJSON_AddStringToObject(verdict, "name", name_of(tier));
    cJSON_AddNumberToObject(verdict, "price", price_of(tier));
    cJSON_AddBoolToObject(verdict, "passed", passed);
    bool fails_own_runs = !passed && !key_search_try(&search, 0, NULL).passed;
    json_put(verdict, "binds", plan_binds(&search, fails_own_runs ? 0 : NAN, false));
    struct windows windows = windows_of(&tier->scenario);
    bool is_safe = passed;
    for (size_t i = 1; is_safe && try_other_windows && !windows.are_given && i < windows.count;
         i++) {
        search.other_change = windows.changes[i];
        is_safe = holds(&search, NULL, &why);
        error_set(&why, "under a %s window, %s", windows.changes[i].value, why.message);
    }
    cJSON_AddBoolToObject(verdict, "safe", is_safe);
    json_put(verdict, "reason", is_safe ? cJSON_CreateNull() : cJSON_CreateString(why.message));
    return verdict;
}

struct choosing {
    const struct study *study;
    const struct tiers *tiers;
    bool try_other_windows;
    cJSON **answers; /* by arm; NULL where no rule covers it */
};

static void put_choice(cJSON *answer, const char *name_key, const char *price_key,
                       const struct tier *tier) {
    json_put(answer, name_key, tier ? cJSON_CreateString(name_of(tier)) : cJSON_CreateNull());
    json_put(answer, price_key, json_figure(tier ? price_of(tier) : NAN));
}

static bool answer_arm(void *context, size_t arm, struct error *error) {
    const struct choosing *choosing = context;
    const struct study *study = choosing->study;
    struct scenario alone = arm_alone(study->base, arm);
    if (!arm_has_rule(&alone)) {
        return true;
    }
    cJSON *answer = choosing->answers[arm] = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "strategy", alone.rows->arm_name);
    cJSON *verdicts = cJSON_AddArrayToObject(answer, "tiers");
    const struct tier *cheapest = NULL;
    const struct tier *safe = NULL;
    for (size_t i = 0; !safe && i < choosing->tiers->count; i++) {
        const struct tier *tier = &choosing->tiers->items[i];
        struct scenario base = *study->base; /* which owns the traces */
        base.filled = tier->scenario.filled;
        struct key_search search = {&(struct study){tier->json, &base, study->options},
                                    study_task_options(study, arm_count(study->base)), arm,
                                    .fresh_runs = fresh_run_count(&tier->scenario)};
        cJSON *verdict =
            judge_tier(search, tier, choosing->try_other_windows, cheapest ? NULL : answer);
        cJSON_AddItemToArray(verdicts, verdict);
        if (!cheapest && cJSON_IsTrue(json_get(verdict, "passed"))) {
            cheapest = tier;
            cJSON_AddNumberToObject(answer, "fresh_runs", (double)search.fresh_runs);
        }
        safe = cJSON_IsTrue(json_get(verdict, "safe")) ? tier : NULL;
    }
    put_choice(answer, "tier", "value", cheapest);
    if (choosing->try_other_windows) {
        put_choice(answer, "safe_tier", "safe_value", safe);
    }
    if (!cheapest) {
        json_put(answer, "rows", cJSON_CreateArray());
        cJSON_AddStringToObject(answer, "reason", "No tier meets the rules.");
    }
    return !interrupted() || fail(error, "interrupted");
}

bool tiers_run(const struct study *study, const struct tiers *tiers, bool try_other_windows,
               cJSON *result, bool *all_found, struct error *error) {
    size_t count = arm_count(study->base);
    struct choosing choosing = {study, tiers, try_other_windows, allocate(count, sizeof(cJSON *))};
    bool finished = parallel_for(&study->options.parallel, count, answer_arm, &choosing, error);
    const struct tier *shown = &tiers->items[tiers->count - 1];
    cJSON *answers = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string(choosing.answers[i], "tier", "");
        if (cJSON_AddItemToArray(answers, choosing.answers[i])) {
            *all_found = *all_found && *name;
        }
        for (const struct tier *tier = tiers->items; tier < shown; tier++) {
            shown = strcmp(name_of(tier), name) == 0 ? tier : shown;
        }
    }
    struct windows windows = windows_of(&shown->scenario);
    json_put(result, "scenario", cJSON_Duplicate(shown->scenario.filled, true));
    const int64_t *sizes = scenario_limits(&shown->scenario, shown->scenario.rows->workload)->size;
    for (enum limit limit = LIMIT_RPM; json_get(result, "limits") && limit <= LIMIT_TPM; limit++) {
        json_put(json_get(result, "limits"), limit == LIMIT_RPM ? "rpm" : "tpm",
                 json_figure(sizes[limit] == UNSET ? NAN : (double)sizes[limit]));
    }
    cJSON_AddStringToObject(result, "find", "price");
    cJSON_AddStringToObject(result, "seeks", "least");
    cJSON_AddStringToObject(result, "window", windows.own);
    cJSON_AddBoolToObject(result, "window_given", windows.are_given);
    json_put(result, "tiers", cJSON_Duplicate(tiers->list, true));
    cJSON_AddStringToObject(result, "shown_tier", name_of(shown));
    json_put(result, "endpoint",
             tiers->endpoint ? cJSON_CreateString(tiers->endpoint) : cJSON_CreateNull());
    json_put(result, "rules", rule_texts_json(study->base));
    json_put(result, "answers", answers);
    free((void *)choosing.answers);
    return finished;
}

void tiers_free(struct tiers *tiers) {
    for (size_t i = 0; i < tiers->count; i++) {
        cJSON_Delete(tiers->items[i].json);
        scenario_free(&tiers->items[i].scenario);
    }
    free(tiers->items);
    cJSON_Delete(tiers->list);
}
