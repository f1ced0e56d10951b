#include "sim/scenario/scenario.h"

#include "common/memory.h"
#include "common/random.h"
#include "sim/scenario/lasting.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AT(member) offsetof(struct scenario, member)

static const struct field scenario_fields[] = {
    {"$schema", FIELD_TEXT, AT(schema), .most = 2000, .help = "For editors; not read."},
    {"name", FIELD_TEXT, AT(name), .most = 200, .help = "A title for reports."},
    {"description", FIELD_TEXT, AT(description), .most = 2000, .help = "What it shows."},
    {"server", FIELD_OBJECT, AT(server), "{}", .shape = &server_shape, .help = "The provider."},
    {"endpoints", FIELD_LIST, AT(endpoints), "[]", .shape = &endpoint_shape,
     .help = "Several providers or deployments, in order of preference, in place of the server."},
    {"workload", FIELD_OBJECT, AT(workload), "{}", .shape = &workload_shape, .help = "The jobs."},
    {"classes", FIELD_LIST, AT(classes), "[]", .shape = &class_shape,
     .help = "Kinds of traffic that share the key, in place of the workload."},
    {"strategies", FIELD_LIST, AT(strategy_configs), DEFAULT_STRATEGIES, .shape = &strategy_shape,
     .help = "The strategies to compare."},
    {"expect", FIELD_JSON, AT(expect), "[]", .help = "Rules that must hold in every run.",
     .schema =
         "{\"type\": [\"array\"], \"items\": {\"type\": \"string\", \"pattern\": \"[<>]|[=!]=\"}}"},
    {"runs", FIELD_COUNT, AT(runs), "5", .least = 1, .most = MOST_RUNS,
     .help = "Runs of each strategy, each with its own seed."},
    {0},
};

const struct shape scenario_shape = {scenario_fields, sizeof(struct scenario), NULL, NULL};

static bool check_rule_strategy(const struct scenario *scenario, const struct rule *rule,
                                struct error *error) {
    const char *names[MOST_STRATEGIES * MOST_CLASSES + 1] = {0};
    for (size_t i = 0; i < scenario->row_count; i++) {
        names[i] = scenario->rows[i].name;
        if (rule_covers(rule, names[i])) {
            return true;
        }
    }
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)rule->strategy_length, rule->text);
    error_set(error, "rule \"%.250s\": \"%s\" is not among the %s run", rule->text, name,
              scenario->classes.count ? "classes" : "strategies");
    error_suggest(error, name, names);
    return false;
}

static bool check_rule_prices(const struct scenario *scenario, const struct rule *rule,
                              struct error *error) {
    bool is_cost = rule->figure == FIGURE_COST || rule->figure == FIGURE_UNUSED_COST;
    for (const struct row *row = scenario->rows;
         is_cost && row < scenario->rows + scenario->row_count; row++) {
        if (rule_covers(rule, row->name) &&
            !endpoints_have_prices(&scenario->endpoints, row->workload)) {
            return fail(error, "rule \"%.250s\": a cost needs workload.prices%s", rule->text,
                        scenario->endpoints.count ? ", or prices for every endpoint" : "");
        }
    }
    return true;
}

static bool parse_rules(struct scenario *scenario, struct error *error) {
    const char *wrong = "expected a list of rules such as \"success_rate>=0.99\"";
    if (!cJSON_IsArray(scenario->expect)) {
        return fail(error, "%s", wrong);
    }
    if (cJSON_GetArraySize(scenario->expect) > MOST_RULES) {
        return fail(error, "over the limit of %d rules", MOST_RULES);
    }
    scenario->rules = allocate((size_t)cJSON_GetArraySize(scenario->expect), sizeof(struct rule));
    const cJSON *text;
    cJSON_ArrayForEach (text, scenario->expect) {
        struct rule *rule = &scenario->rules[scenario->rule_count++];
        if (!cJSON_IsString(text) || !is_printable(text->valuestring)) {
            return fail(error, "%s", wrong);
        }
        if (!rule_parse(text->valuestring, rule, error)) {
            return false;
        }
        rule->may_name_class = scenario->classes.count > 0;
        if (!check_rule_strategy(scenario, rule, error) ||
            !check_rule_prices(scenario, rule, error)) {
            return false;
        }
    }
    return true;
}

static void record_jobs(struct scenario *scenario) {
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        const cJSON *owner = scenario->classes.count
                                 ? cJSON_GetArrayItem(json_get(scenario->filled, "classes"), (int)i)
                                 : scenario->filled;
        const struct workload *workload = scenario->rows[i].workload;
        cJSON *filled = json_get(owner, "workload");
        if (workload->jobs != UNSET) {
            json_put(filled, "jobs", cJSON_CreateNumber((double)workload->jobs));
        }
        json_put(
            filled, "duration",
            json_figure(workload->duration_us == UNSET ? NAN : seconds_of(workload->duration_us)));
    }
}

void scenario_shorten_lasting(struct scenario *scenario) {
    scenario->is_on_wall_clock = true;
    lasting_resolve(scenario);
    record_jobs(scenario);
}

/* With classes the scenario's own workload is unused, so it must not be given, and is not shown. */
static bool drop_unused_workload(const cJSON *json, struct scenario *scenario,
                                 struct error *error) {
    if (!scenario->classes.count) {
        return true;
    }
    json_put(scenario->filled, "workload", cJSON_CreateNull());
    fields_free(&workload_shape, &scenario->workload);
    scenario->workload = (struct workload){0};
    return !cJSON_IsObject(json_get(json, "workload")) ||
           fail(error, "workload: each class has its own; set classes.NAME.workload.KEY");
}

static void widen(int64_t span_us[2], int64_t from_us, int64_t until_us) {
    span_us[0] = smaller(span_us[0], from_us);
    span_us[1] = larger(span_us[1], until_us);
}

/* An outage is a fault with an end. A spike is any part of a load above the steady rate that it
 * ends on. */
static void find_trouble(struct scenario *scenario) {
    int64_t span_us[2] = {NEVER_US, 0};
    struct servers servers = scenario_servers(scenario);
    for (size_t i = 0; i < servers.count; i++) {
        const struct fault *faults = servers.of[i]->faults.items;
        for (size_t k = 0; k < servers.of[i]->faults.count; k++) {
            if (faults[k].until_us != UNSET) {
                widen(span_us, faults[k].from_us, faults[k].until_us);
            }
        }
    }
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        const struct list *load = &scenario->rows[i].workload->load;
        const struct load_segment *segments = load->items;
        int64_t at_us = 0;
        for (size_t k = 0; k + 1 < load->count; at_us += segments[k++].length_us) {
            const struct load_segment *last = &segments[load->count - 1];
            if (last->rate_per_s == last->to_per_s &&
                fmax(segments[k].rate_per_s, segments[k].to_per_s) > last->rate_per_s) {
                widen(span_us, at_us, at_us + segments[k].length_us);
            }
        }
    }
    for (size_t i = 0; span_us[1] && i < scenario->rows_per_arm; i++) {
        scenario->rows[i].workload->trouble_from_us = span_us[0];
        scenario->rows[i].workload->trouble_until_us = span_us[1];
    }
}

bool scenario_read(const cJSON *json, struct scenario *scenario, struct error *error) {
    *scenario = (struct scenario){0};
    scenario->sets_latency =
        json_at(json, "server.latency") || cJSON_GetArraySize(json_get(json, "endpoints"));
    scenario->filled = fields_read(&scenario_shape, json, scenario, error);
    if (scenario->filled && drop_unused_workload(json, scenario, error) &&
        endpoints_resolve(json, scenario, error) && arms_resolve(scenario, error) &&
        (parse_rules(scenario, error) || fail_at(error, "expect"))) {
        lasting_resolve(scenario);
        record_jobs(scenario);
        find_trouble(scenario);
        return true;
    }
    scenario_free(scenario);
    return false;
}

static void use_latency_of(struct scenario *scenario, const struct trace *trace) {
    const cJSON *seen = json_get(trace->summary, "latency");
    if (scenario->sets_latency || !cJSON_IsObject(seen)) {
        return;
    }
    double p99_s = json_number(seen, "p99");
    scenario->server.latency =
        (struct latency_config){.median_us = llround(json_number(seen, "median") * 1e6),
                                .p99_us = isnan(p99_s) ? UNSET : llround(p99_s * 1e6),
                                .per_token_us = llround(json_number(seen, "per_token") * 1e6),
                                .at_capacity = 1};
    json_put(json_get(scenario->filled, "server"), "latency", cJSON_Duplicate(seen, true));
    scenario->sets_latency = true;
}

bool scenario_borrow_traces(struct scenario *scenario, const struct scenario *from,
                            struct error *error) {
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        struct workload *workload = scenario->rows[i].workload;
        if (workload->trace_config.path && !workload_use_trace(workload, &from->traces[i], error)) {
            return false;
        }
        use_latency_of(scenario, &from->traces[i]);
    }
    lasting_resolve(scenario);
    record_jobs(scenario);
    return true;
}

bool scenario_load_traces(struct scenario *scenario, struct error *error) {
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        const struct trace_config *config = &scenario->rows[i].workload->trace_config;
        if (config->path && !trace_read(config, &scenario->traces[i], error)) {
            return false;
        }
    }
    return scenario_borrow_traces(scenario, scenario, error);
}

double scenario_mean_latency_s(const struct scenario *scenario, double input_tokens,
                               double output_tokens) {
    const struct latency_config *latency = &scenario->server.latency;
    double sigma = latency->p99_us > latency->median_us
                       ? log((double)latency->p99_us / (double)latency->median_us) / NORMAL_P99
                       : 0;
    return seconds_of(latency->median_us) * exp(sigma * sigma / 2) +
           input_tokens * seconds_of(latency->per_input_token_us) +
           output_tokens * seconds_of(latency->per_token_us);
}

const struct limits_config *scenario_limits(const struct scenario *scenario,
                                            const struct workload *workload) {
    const struct server_config *server = &scenario->server;
    return server_limits_at(server, server_limits_index(server, workload->model));
}

void scenario_free(struct scenario *scenario) {
    for (size_t i = 0; i < scenario->row_count; i++) {
        free(scenario->rows[i].name);
    }
    for (size_t i = 0; i < MOST_CLASSES; i++) {
        trace_free(&scenario->traces[i]);
    }
    fields_free(&scenario_shape, scenario);
    cJSON_Delete(scenario->filled);
    free(scenario->rows);
    free(scenario->rules);
    *scenario = (struct scenario){0};
}
