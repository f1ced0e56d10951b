/* From the command line to a scenario and the options of a run. */
#include "commands/cli/command.h"
#include "common/memory.h"
#include "sim/scenario/builtin.h"
#include "sim/scenario/overrides.h"

#include <string.h>
#include <sys/stat.h>

enum { DEFAULT_WORKERS = 32, MOST_BUILTINS = 64, MOST_THREADS = 1024 };

static bool starts_empty(const struct arguments *arguments) {
    uint64_t own_settings = BIT(FLAG_RPM) | BIT(FLAG_TPM) | BIT(FLAG_RATE) | BIT(FLAG_URL) |
                            BIT(FLAG_TRACE) | BIT(FLAG_TIERS);
    return !arguments->operand_count && arguments->given & own_settings;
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

static bool open_scenario(const struct arguments *arguments, struct setup *setup, bool *shows_http,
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
    /* Both engines give the same figures, so real HTTP is for show: the built-in scenarios as they
     * come. */
    *shows_http = true;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        *shows_http &= !arguments->flags[i].key.length;
    }
    if (asks_about_rate(arguments)) { /* its count of jobs is no bound of the user's */
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(setup->json, "workload"), "jobs");
    }
    return setup->json || no_such_scenario(name, error);
}

static bool blame_flag(const struct given_flag *given, struct error *error) {
    return fail_at(error, "--%s %.200s", flag_specs[given->flag].name, given->value);
}

/* A trace or a load brings its own times and count, in place of the scenario's. These `arrivals`
 * come first, so that they undo no other flag. */
static bool apply_flags(const struct arguments *arguments, bool arrivals, cJSON *json,
                        struct error *error) {
    static const char *const BRINGING[] = {"workload.trace", "workload.load", NULL};
    static const char *const REPLACED[] = {"jobs", "duration", "rate", "load", "trace"};
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (given->flag == FLAG_SET && !given->key.length) {
            error_set(error, "expected KEY=VALUE");
            return blame_flag(given, error);
        }
        if (!given->key.length || arrivals != (index_of(given->key.data, BRINGING) >= 0)) {
            continue;
        }
        bool replaces = arrivals && strcmp(given->key_value, "null") != 0;
        for (size_t k = 0; replaces && k < COUNT_OF(REPLACED); k++) {
            cJSON_DeleteItemFromObjectCaseSensitive(json_get(json, "workload"), REPLACED[k]);
        }
        if (!override_key(json, given->key.data, given->key_value, error)) {
            return blame_flag(given, error);
        }
    }
    return true;
}

/* A scenario knows nothing of clients, so rules that name one join it only once it is read. */
static bool is_about_client(const struct arguments *arguments, const char *text,
                            struct rule *rule) {
    for (const char **client = arguments->values[FLAG_CLIENT]; *client; client++) {
        if (rule_parse(text, rule, &(struct error){0}) && rule->strategy_length &&
            rule_covers(rule, *client)) {
            return true;
        }
    }
    return false;
}

static void add_rules_about_clients(const struct arguments *arguments, struct scenario *scenario) {
    scenario->rules = reallocate(scenario->rules, scenario->rule_count + arguments->flag_count,
                                 sizeof *scenario->rules);
    for (const char **text = arguments->values[FLAG_EXPECT]; *text; text++) {
        scenario->rule_count +=
            is_about_client(arguments, *text, &scenario->rules[scenario->rule_count]);
    }
}

static bool apply_overrides(const struct command *command, const struct arguments *arguments,
                            cJSON *json, struct error *error) {
    override_default_strategies(json,
                                command->strategies ? command->strategies : DEFAULT_STRATEGIES);
    if (argument(arguments, FLAG_STRATEGY)) {
        override_strategies(json, arguments->values[FLAG_STRATEGY],
                            arguments->counts[FLAG_STRATEGY]);
    }
    if (!apply_flags(arguments, true, json, error) || !apply_flags(arguments, false, json, error)) {
        return false;
    }
    for (const char **text = arguments->values[FLAG_EXPECT]; *text; text++) {
        if (!is_about_client(arguments, *text, &(struct rule){0})) {
            override_add_rule(json, *text);
        }
    }
    if (command->rule && !cJSON_GetArraySize(json_get(json, "expect"))) {
        override_add_rule(json, command->rule);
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

/* Names the scenario if it came with this very fault, and otherwise the flag that set the key. */
static bool blame(const struct arguments *arguments, const cJSON *source, struct error *error) {
    struct scenario scenario;
    struct error own;
    if (arguments->operand_count && scenario_read(source, &scenario, &own)) {
        scenario_free(&scenario);
    } else if (arguments->operand_count && strcmp(own.message, error->message) == 0) {
        return fail_at(error, "%s", arguments->operands[0]);
    }
    for (size_t i = arguments->flag_count; i-- > 0;) {
        const struct given_flag *given = &arguments->flags[i];
        if (given->key.length && starts_with(error->message, given->key.data)) {
            return blame_flag(given, error);
        }
    }
    return false;
}

bool read_seed_and_threads(const struct arguments *arguments, struct run_options *options,
                           struct error *error) {
    uint64_t threads = 0;
    options->seed = 1;
    bool valid = argument_whole(arguments, FLAG_SEED, 0, UINT64_MAX, &options->seed, error) &&
                 argument_whole(arguments, FLAG_THREADS, 1, MOST_THREADS, &threads, error);
    options->parallel.threads = threads;
    return valid;
}

static bool setup_read(const struct command *command, const struct arguments *arguments,
                       struct setup *setup, struct error *error) {
    struct run_options *options = &setup->study.options;
    struct scenario *scenario = &setup->scenario;
    const char *engine = argument(arguments, FLAG_ENGINE);
    if (engine && index_of(engine, engine_names) < 0) {
        error_set(error, "--engine: unknown value \"%.80s\"", engine);
        error_suggest(error, engine, engine_names);
        return false;
    }
    bool shows_http = false;
    if (!read_seed_and_threads(arguments, options, error) ||
        !open_scenario(arguments, setup, &shows_http, error)) {
        return false;
    }
    options->engine = engine                          ? (enum engine)index_of(engine, engine_names)
                      : argument(arguments, FLAG_URL) ? ENGINE_LIVE
                      : shows_http && !command->makes_many_runs ? ENGINE_HTTP
                                                                : ENGINE_MEMORY;
    setup->study.json = setup->json;
    cJSON *source = cJSON_Duplicate(setup->json, true);
    bool valid = apply_overrides(command, arguments, setup->json, error) &&
                 (scenario_read(setup->json, scenario, error) || blame(arguments, source, error));
    cJSON_Delete(source);
    /* `plan` and `tune` must not meet their rules by dropping jobs. */
    bool is_search = arguments->given & (BIT(FLAG_FIND) | BIT(FLAG_TIERS)) || command->rule;
    if (valid && is_search && override_forbid_losses(setup->json, scenario)) {
        scenario_free(scenario);
        valid = scenario_read(setup->json, scenario, error);
    }
    if (!valid) {
        return false;
    }
    if (options->engine == ENGINE_LIVE) {
        scenario_shorten_lasting(scenario);
    }
    add_rules_about_clients(arguments, scenario);
    return rules_check_programs(scenario->rules, scenario->rule_count,
                                arguments->values[FLAG_CLIENT], error) &&
           paths_check(arguments, scenario, error);
}

int setup_and_work(const struct command *command, const struct arguments *arguments,
                   struct error *error) {
    struct setup setup = {
        .study = {.base = &setup.scenario, .options.parallel.progress = progress_show}};
    bool ready = setup_read(command, arguments, &setup, error);
    if (ready && command->makes_many_runs) {
        ready =
            setup.study.options.engine == ENGINE_LIVE
                ? fail(error,
                       "--engine: this makes many runs, so it needs virtual time: memory or http")
                : scenario_load_traces(&setup.scenario, error);
        progress_show(0, 0);
    }
    int status = ready ? command->work(arguments, &setup, error) : EXIT_BAD_INPUT;
    text_free(&setup.origin);
    cJSON_Delete(setup.json);
    scenario_free(&setup.scenario);
    return status;
}
