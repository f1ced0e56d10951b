#include "sim/scenario.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AT(member) offsetof(struct scenario, member)

static const struct field scenario_fields[] = {
    {"$schema", FIELD_TEXT, AT(schema), .most = 2000, .help = "For editors; not read."},
    {"name", FIELD_TEXT, AT(name), .most = 200, .help = "A title for reports."},
    {"description", FIELD_TEXT, AT(description), .most = 2000, .help = "What it shows."},
    {"server", FIELD_OBJECT, AT(server), "{}", .shape = &server_shape, .help = "The provider."},
    {"workload", FIELD_OBJECT, AT(workload), "{}", .shape = &workload_shape, .help = "The jobs."},
    {"strategies", FIELD_LIST, AT(strategy_configs), DEFAULT_STRATEGIES, .shape = &strategy_shape,
     .help = "The strategies to compare."},
    {"expect", FIELD_JSON, AT(expect), "[]", .help = "Rules that must hold in every run."},
    {"runs", FIELD_COUNT, AT(runs), "5", .least = 1, .most = MOST_RUNS,
     .help = "Runs of each strategy, each with its own luck."},
    {0},
};

const struct shape scenario_shape = {scenario_fields, sizeof(struct scenario), NULL, NULL};

static bool resolve_strategies(struct scenario *scenario, struct error *error) {
    const struct strategy_config *configs = scenario->strategy_configs.items;
    size_t count = scenario->strategy_configs.count;
    if (count > MOST_STRATEGIES) {
        return fail(error, "over the limit of %d", MOST_STRATEGIES);
    }
    scenario->stacks = allocate(count, sizeof *scenario->stacks);
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(configs[earlier].name, configs[i].name) == 0) {
                return fail(error, "\"%s\" is listed twice", configs[i].name);
            }
        }
        if (!stack_resolve(&scenario->strategy_configs, configs[i].name,
                           &scenario->stacks[scenario->stack_count], error)) {
            return false;
        }
        const struct limits_config *limits = scenario_limits(scenario);
        stack_tell_limits(&scenario->stacks[scenario->stack_count], limits->size[LIMIT_RPM],
                          limits->size[LIMIT_TPM], scenario->workload.processes);
        scenario->stack_count += configs[i].listed;
    }
    return scenario->stack_count > 0 || fail(error, "there is none to run");
}

static bool check_rule_strategy(const struct scenario *scenario, const struct rule *rule,
                                struct error *error) {
    const char *names[MOST_STRATEGIES + 1] = {0};
    for (size_t i = 0; i < scenario->stack_count; i++) {
        names[i] = scenario->stacks[i].name;
        if (rule_covers(rule, names[i])) {
            return true;
        }
    }
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)rule->strategy_length, rule->text);
    error_set(error, "rule \"%.250s\": \"%s\" is not among the strategies run", rule->text, name);
    error_suggest(error, name, names);
    return false;
}

static bool parse_rules(struct scenario *scenario, struct error *error) {
    const char *wrong = "expected a list of rules such as \"success_rate>=0.99\"";
    if (!cJSON_IsArray(scenario->expect)) {
        return fail(error, "%s", wrong);
    }
    scenario->rules = allocate((size_t)cJSON_GetArraySize(scenario->expect), sizeof(struct rule));
    const cJSON *text;
    cJSON_ArrayForEach (text, scenario->expect) {
        struct rule *rule = &scenario->rules[scenario->rule_count++];
        if (!cJSON_IsString(text) || !is_printable(text->valuestring)) {
            return fail(error, "%s", wrong);
        }
        if (!rule_parse(text->valuestring, rule, error) ||
            !check_rule_strategy(scenario, rule, error)) {
            return false;
        }
    }
    return true;
}

static void record_jobs(struct scenario *scenario) {
    if (scenario->workload.jobs != UNSET) {
        json_put(json_get(scenario->filled, "workload"), "jobs",
                 cJSON_CreateNumber((double)scenario->workload.jobs));
    }
}

bool scenario_read(const cJSON *json, struct scenario *scenario, struct error *error) {
    *scenario = (struct scenario){0};
    scenario->filled = fields_read(&scenario_shape, json, scenario, error);
    if (scenario->filled && (resolve_strategies(scenario, error) || fail_at(error, "strategies")) &&
        (parse_rules(scenario, error) || fail_at(error, "expect"))) {
        record_jobs(scenario);
        return true;
    }
    scenario_free(scenario);
    return false;
}

bool scenario_load_trace(struct scenario *scenario, struct error *error) {
    struct workload *workload = &scenario->workload;
    if (!workload->trace_config.path) {
        return true;
    }
    if (!trace_read(&workload->trace_config, &scenario->trace, error)) {
        return false;
    }
    int64_t rows = (int64_t)scenario->trace.count;
    if (workload->jobs > rows) {
        return fail(error, "%s: has %lld rows, but workload.jobs asks for %lld",
                    workload->trace_config.path, (long long)rows, (long long)workload->jobs);
    }
    workload->trace = &scenario->trace;
    workload->jobs = workload->jobs == UNSET ? rows : workload->jobs;
    record_jobs(scenario);
    return true;
}

const struct limits_config *scenario_limits(const struct scenario *scenario) {
    const struct server_config *server = &scenario->server;
    return server_limits_at(server, server_limits_index(server, scenario->workload.model));
}

void scenario_free(struct scenario *scenario) {
    fields_free(&scenario_shape, scenario);
    cJSON_Delete(scenario->filled);
    free(scenario->stacks);
    free(scenario->rules);
    trace_free(&scenario->trace);
    *scenario = (struct scenario){0};
}
