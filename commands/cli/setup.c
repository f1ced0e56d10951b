#include "commands/cli/setup.h"

#include "commands/cli/paths.h"
#include "commands/cli/progress.h"
#include "common/memory.h"
#include "sim/scenario/builtin.h"
#include "sim/scenario/overrides.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEFAULT_WORKERS = 32, MOST_BUILTINS = 64 };

static bool starts_empty(const struct arguments *arguments) {
    return !arguments->operand_count &&
           (argument(arguments, FLAG_RPM) || argument(arguments, FLAG_TPM) ||
            argument(arguments, FLAG_RATE) || argument(arguments, FLAG_URL) ||
            argument(arguments, FLAG_TRACE) || argument(arguments, FLAG_TIERS));
}

/* Whether the command line sets, varies or seeks the rate. */
static bool asks_about_rate(const struct arguments *arguments) {
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (given->flag == FLAG_RATE ||
            (BIT(given->flag) & (BIT(FLAG_VARY) | BIT(FLAG_FIND) | BIT(FLAG_SET)) &&
             starts_with(given->value, "workload.rate") && !ends_with(given->value, "=null"))) {
            return true;
        }
    }
    return false;
}

static bool no_such_scenario(const char *name, struct error *error) {
    const char *names[MOST_BUILTINS + 1] = {0};
    for (size_t i = 0; i < MOST_BUILTINS && builtin_scenarios[i].name; i++) {
        names[i] = builtin_scenarios[i].name;
    }
    error_set(error, "%.200s: no such file or built-in scenario", name);
    error_suggest(error, name, names);
    return false;
}

static bool open_scenario(const struct arguments *arguments, struct setup *setup,
                          struct error *error) {
    if (starts_empty(arguments)) {
        const char *trace = argument(arguments, FLAG_TRACE);
        text_printf(&setup->origin, trace ? "trace %s" : "your settings%s", trace ? trace : "");
        setup->json = cJSON_CreateObject();
        return true;
    }
    const char *name = arguments->operand_count ? arguments->operands[0] : "batch";
    struct stat status;
    bool is_file = arguments->operand_count && stat(name, &status) == 0 && !S_ISDIR(status.st_mode);
    if (is_file || strpbrk(name, "./")) {
        text_printf(&setup->origin, "file %s", name);
        setup->json = scenario_json_from_file(name, error);
        return setup->json;
    }
    text_printf(&setup->origin, "built-in scenario %s", name);
    setup->json = cJSON_Parse(builtin_json(name));
    setup->is_as_built_in = true;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        enum flag flag = arguments->flags[i].flag;
        setup->is_as_built_in &= flag != FLAG_SET && !flag_specs[flag].key;
    }
    if (asks_about_rate(arguments)) { /* its count of jobs is no bound of the user's */
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(setup->json, "workload"), "jobs");
    }
    return setup->json || no_such_scenario(name, error);
}

/* The key that a flag sets, and its value; false for a flag that sets none. */
static bool key_of(const struct given_flag *given, struct text *key, const char **value) {
    const char *equals = strchr(given->value, '=');
    text_clear(key);
    *value = given->value;
    if (given->flag == FLAG_SET && equals) {
        text_add_bytes(key, given->value, (size_t)(equals - given->value));
        *value = equals + 1;
    } else if (flag_specs[given->flag].key) {
        text_add(key, flag_specs[given->flag].key);
    }
    return key->length > 0;
}

static bool blame_flag(const struct given_flag *given, struct error *error) {
    return fail_at(error, "--%s %.200s", flag_specs[given->flag].name, given->value);
}

/* A trace or a load brings its own times and count, in place of the scenario's. */
static bool sets_arrivals(const char *key) {
    return strcmp(key, "workload.trace") == 0 || strcmp(key, "workload.load") == 0;
}

static void clear_arrivals(cJSON *json) {
    static const char *const keys[] = {"jobs", "duration", "rate", "load", "trace", NULL};
    for (const char *const *key = keys; *key; key++) {
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(json, "workload"), *key);
    }
}

/* New arrivals come first, so that they undo no other flag. */
static bool apply_flags(const struct arguments *arguments, bool arrivals, cJSON *json,
                        struct error *error) {
    struct text key = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        const char *value;
        if (!key_of(given, &key, &value)) {
            valid = given->flag != FLAG_SET || fail(error, "expected KEY=VALUE");
        } else if (arrivals == sets_arrivals(key.data)) {
            if (arrivals && strcmp(value, "null") != 0) {
                clear_arrivals(json);
            }
            valid = override_key(json, key.data, value, error);
        }
        valid = valid || blame_flag(given, error);
    }
    text_free(&key);
    return valid;
}

/* A scenario knows nothing of clients, so rules that name one join it only once it is read. */
static bool is_about_client(const struct arguments *arguments, const char *text,
                            struct rule *rule) {
    struct error reported_later;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        if (arguments->flags[i].flag == FLAG_CLIENT && rule_parse(text, rule, &reported_later) &&
            rule->strategy_length && rule_covers(rule, arguments->flags[i].value)) {
            return true;
        }
    }
    return false;
}

static void add_rules_about_clients(const struct arguments *arguments, struct scenario *scenario) {
    scenario->rules = reallocate(scenario->rules, scenario->rule_count + arguments->flag_count,
                                 sizeof *scenario->rules);
    for (size_t i = 0; i < arguments->flag_count; i++) {
        scenario->rule_count += arguments->flags[i].flag == FLAG_EXPECT &&
                                is_about_client(arguments, arguments->flags[i].value,
                                                &scenario->rules[scenario->rule_count]);
    }
}

static bool apply_overrides(const struct arguments *arguments,
                            const struct setup_defaults *defaults, cJSON *json,
                            struct error *error) {
    override_default_strategies(json,
                                defaults->strategies ? defaults->strategies : DEFAULT_STRATEGIES);
    size_t count;
    const char **names = argument_list(arguments, FLAG_STRATEGY, &count);
    if (count) {
        override_strategies(json, names, count);
    }
    free((void *)names);
    if (!apply_flags(arguments, true, json, error) || !apply_flags(arguments, false, json, error)) {
        return false;
    }
    for (size_t i = 0; i < arguments->flag_count; i++) {
        if (arguments->flags[i].flag == FLAG_EXPECT &&
            !is_about_client(arguments, arguments->flags[i].value, &(struct rule){0})) {
            override_add_rule(json, arguments->flags[i].value);
        }
    }
    if (defaults->rule && !cJSON_GetArraySize(json_get(json, "expect"))) {
        override_add_rule(json, defaults->rule);
    }
    if (argument(arguments, FLAG_URL) && !argument(arguments, FLAG_RUNS)) {
        json_put(json, "runs", cJSON_CreateNumber(1));
    }
    if (starts_empty(arguments) && !json_at(json, "workload.workers") &&
        !json_at(json, "workload.rate") && !json_at(json, "workload.trace") &&
        !json_at(json, "workload.load") && !json_get(json, "classes") &&
        !asks_about_rate(arguments)) {
        fields_set(&scenario_shape, json, "workload.workers", cJSON_CreateNumber(DEFAULT_WORKERS),
                   error);
    }
    return true;
}

/* Whether the scenario as it came has this very fault. */
static bool is_in_source(const cJSON *source, const struct error *error) {
    struct scenario scenario;
    struct error own;
    if (scenario_read(source, &scenario, &own)) {
        scenario_free(&scenario);
        return false;
    }
    return strcmp(own.message, error->message) == 0;
}

static bool blame(const struct arguments *arguments, const cJSON *source, struct error *error) {
    if (arguments->operand_count && is_in_source(source, error)) {
        return fail_at(error, "%s", arguments->operands[0]);
    }
    struct text key = {0};
    const struct given_flag *culprit = NULL;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const char *value;
        if (key_of(&arguments->flags[i], &key, &value) && starts_with(error->message, key.data)) {
            culprit = &arguments->flags[i];
        }
    }
    text_free(&key);
    return culprit && blame_flag(culprit, error);
}

static bool read_options(const struct arguments *arguments, enum engine default_engine,
                         struct run_options *options, struct error *error) {
    int engine = default_engine;
    uint64_t threads = 0;
    options->seed = 1;
    if (!argument_choice(arguments, FLAG_ENGINE, engine_names, &engine, error) ||
        !argument_whole(arguments, FLAG_SEED, 0, UINT64_MAX, &options->seed, error) ||
        !argument_whole(arguments, FLAG_THREADS, 1, 1024, &threads, error)) {
        return false;
    }
    options->engine = (enum engine)engine;
    options->parallel = (struct parallel){threads, progress_show};
    return true;
}

/* `plan` and `tune`, which must not meet their rules by dropping jobs. */
static bool is_search(const struct arguments *arguments, const struct setup_defaults *defaults) {
    return argument(arguments, FLAG_FIND) || argument(arguments, FLAG_TIERS) || defaults->rule;
}

bool setup_read(const struct arguments *arguments, const struct setup_defaults *defaults,
                struct setup *setup, struct error *error) {
    *setup = (struct setup){0};
    if (!read_options(arguments, defaults->engine, &setup->options, error) ||
        !open_scenario(arguments, setup, error)) {
        return false;
    }
    cJSON *source = cJSON_Duplicate(setup->json, true);
    bool valid =
        apply_overrides(arguments, defaults, setup->json, error) &&
        (scenario_read(setup->json, &setup->scenario, error) || blame(arguments, source, error));
    cJSON_Delete(source);
    if (valid && is_search(arguments, defaults) &&
        override_forbid_losses(setup->json, &setup->scenario)) {
        scenario_free(&setup->scenario);
        valid = scenario_read(setup->json, &setup->scenario, error);
    }
    if (valid && setup->options.engine == ENGINE_LIVE) {
        scenario_shorten_lasting(&setup->scenario);
    }
    if (valid) {
        add_rules_about_clients(arguments, &setup->scenario);
        size_t count;
        const char **clients = argument_list(arguments, FLAG_CLIENT, &count);
        valid =
            rules_check_programs(setup->scenario.rules, setup->scenario.rule_count, clients, error);
        free((void *)clients);
    }
    return valid && paths_check(arguments, &setup->scenario, error);
}

void setup_free(struct setup *setup) {
    text_free(&setup->origin);
    cJSON_Delete(setup->json);
    scenario_free(&setup->scenario);
}

int setup_and_work(const struct arguments *arguments, const struct setup_defaults *defaults,
                   int (*work)(const struct arguments *arguments, const struct setup *setup,
                               const struct study *study, struct error *error),
                   struct error *error) {
    struct setup setup;
    int status = EXIT_BAD_INPUT;
    if (setup_read(arguments, defaults, &setup, error) &&
        (setup.options.engine != ENGINE_LIVE ||
         fail(error, "--engine: this makes many runs, so it needs virtual time: memory or http")) &&
        scenario_load_traces(&setup.scenario, error)) {
        progress_show(0, 0);
        status = work(arguments, &setup,
                      &(struct study){setup.json, &setup.scenario, setup.options}, error);
        progress_clear();
    }
    setup_free(&setup);
    return status;
}
