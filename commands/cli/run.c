#include "commands/cli/command.h"
#include "commands/study/advice.h"
#include "common/platform/clock.h"
#include "mockserver/api/compose.h"
#include "sim/engine/live/target.h"
#include "sim/programs/fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The flags that involve the wall clock: the live engine, --url and --client. */
#define TARGET_FLAGS                                                                               \
    (BIT(FLAG_HEADER) | BIT(FLAG_BODY) | BIT(FLAG_KEY_ENV) | BIT(FLAG_CACERT) | BIT(FLAG_YES))
#define REAL_TIME_FLAGS                                                                            \
    (BIT(FLAG_SPEED) | BIT(FLAG_CLIENT) | BIT(FLAG_INTERCEPT) | BIT(FLAG_TOOLS) | BIT(FLAG_URL) |  \
     BIT(FLAG_MODEL) | TARGET_FLAGS)

/* Lateness spoils the figures when its p99 is above this. Refusals take about 20 ms, so a busy
 * retry loop already runs at a different pace. */
#define SPOILING_S 0.05

static bool read_target(const struct arguments *arguments, const struct scenario *scenario,
                        struct target *target, struct error *error) {
    const char *variable = argument(arguments, FLAG_KEY_ENV);
    const char *template = argument(arguments, FLAG_BODY);
    const struct server_config *server = &endpoint_at(scenario, 0)->server;
    target->ca_file = argument(arguments, FLAG_CACERT);
    bool valid = target_set_url(target, argument(arguments, FLAG_URL), error) &&
                 (!variable || target_add_key(target, server->dialect, getenv(variable), error)) &&
                 (!template || target_read_template(target, template, error)) &&
                 target_check_api(target, server->dialect, error);
    for (const char **header = arguments->values[FLAG_HEADER]; valid && *header; header++) {
        valid = target_add_header(target, *header, error);
    }
    return valid &&
           (target->loopback || !argument(arguments, FLAG_SPEED) ||
            fail(error, "--speed: only a mock on loopback can keep up with a faster clock"));
}

static bool get_consent(const struct arguments *arguments, const struct study *study,
                        const struct target *target, struct error *error) {
    enum consent consent = consent_for(target, argument(arguments, FLAG_YES), isatty(STDIN_FILENO));
    if (consent == CONSENT_NOT_NEEDED) {
        return true;
    }
    struct exposure most = exposure_of(study->base, study->options.seed);
    fprintf(stderr, "This could send up to %.0f requests, with %.0f tokens%s, to %s%s.\n",
            most.requests, most.tokens,
            target->body_template.length ? " and whatever the template adds" : "", target->url.data,
            target->encrypted ? "" : ", unencrypted");
    if (consent == CONSENT_TO_ASK) {
        char answer[16];
        fputs("Go ahead? [y/N] ", stderr);
        return (fgets(answer, sizeof answer, stdin) && consent_is_yes(answer)) ||
               fail(error, "nothing was sent");
    }
    return consent == CONSENT_GIVEN || fail(error, "nothing was sent; --yes agrees to that load");
}

static bool check_clients(const struct study *study, struct error *error) {
    const struct run_options *options = &study->options;
    for (size_t i = 0; i < options->client_count; i++) {
        const char *command = options->clients[i];
        bool taken =
            index_of(command, options->clients) != (int)i ||
            find_named(study->base->rows, study->base->row_count, sizeof(struct row), command);
        if (!*command || !is_printable(command) || taken) {
            return fail(error,
                        "--client: each command must be one line, unlike the other rows' names");
        }
    }
    return !options->client_count || fleet_can_run(study->base, error);
}

static bool check_combination(const struct arguments *arguments, const struct study *study,
                              struct error *error) {
    const struct run_options *options = &study->options;
    bool is_live = options->engine == ENGINE_LIVE;
    bool has_url = argument(arguments, FLAG_URL);
    for (size_t i = 0; !has_url && i < arguments->flag_count; i++) {
        if (BIT(arguments->flags[i].flag) & TARGET_FLAGS) {
            return fail(error, "--%s goes with --url", flag_specs[arguments->flags[i].flag].name);
        }
    }
    if (has_url && (!is_live || options->client_count)) {
        return fail(error, "--url needs the live engine, and does not go with --client");
    }
    if (argument(arguments, FLAG_SPEED) && !is_live && !options->client_count) {
        return fail(error, "--speed goes with --engine live or --client");
    }
    if ((options->intercepts || argument(arguments, FLAG_TOOLS)) && !options->client_count) {
        return fail(error, "--%s goes with --client", options->intercepts ? "intercept" : "tools");
    }
    for (size_t i = 0; is_live && i < study->base->row_count; i++) {
        if (has_url && stack_routes(&study->base->rows[i].stack)) {
            return fail(error, "\"%s\" has a route, and --url is one server",
                        study->base->rows[i].name);
        }
        if (study->base->rows[i].stack.sees_provider) {
            return fail(error, "the oracle runs only under virtual time; use --engine memory");
        }
    }
    return check_clients(study, error);
}

static void add_live(const struct target *target, const struct comparison *comparison,
                     cJSON *result) {
    double p99_s = histogram_percentile_s(&comparison->lateness, 99);
    cJSON_AddBoolToObject(result, "partial", comparison->unfinished_jobs > 0);
    cJSON *live = cJSON_AddObjectToObject(result, "live");
    json_put(live, "url", json_text(target ? target->url.data : NULL));
    cJSON_AddNumberToObject(live, "unfinished_jobs", (double)comparison->unfinished_jobs);
    cJSON *lateness = cJSON_AddObjectToObject(live, "lateness_s");
    json_put(lateness, "p50", json_figure(histogram_percentile_s(&comparison->lateness, 50)));
    json_put(lateness, "p99", json_figure(p99_s));
    json_put(lateness, "max", json_figure(histogram_percentile_s(&comparison->lateness, 100)));
    cJSON_AddBoolToObject(live, "spoiled", p99_s > SPOILING_S);
}

static bool compare_bound(const struct study *study, const struct arguments *arguments, cJSON *into,
                          struct error *error) {
    (void)arguments;
    struct study beside = study_in_memory(study);
    struct what_if bound;
    bool ran = what_if(&beside, (struct question){.arm = ALL_ARMS}, &bound, error);
    json_put(into, "strategies", comparison_json(&bound.comparison, false));
    what_if_free(&bound);
    return ran;
}

static int compare(const struct arguments *arguments, const struct setup *setup,
                   const struct study *study, struct error *error) {
    const struct scenario *scenario = &setup->scenario;
    const struct run_options *options = &study->options;
    if (options->engine == ENGINE_LIVE || options->client_count) {
        interrupts_catch();
    }
    progress_show(0, 0);
    struct comparison comparison;
    if (!comparison_run(scenario, options, &comparison, error)) {
        return interrupted() ? EXIT_INTERRUPTED : EXIT_BAD_INPUT;
    }
    bool all_hold = true;
    bool whole = !comparison.unfinished_jobs;
    cJSON *result = result_begin(arguments, setup);
    if (options->engine == ENGINE_LIVE || options->client_count) {
        cJSON_AddNumberToObject(result, "speed", options->speed);
    }
    if (options->engine == ENGINE_LIVE) {
        add_live(options->target, &comparison, result);
    }
    json_put(result, "strategies", comparison_json(&comparison, true));
    json_put(result, "expectations",
             rules_json(scenario->rules, whole ? scenario->rule_count : 0, comparison.summaries,
                        comparison.count, &all_hold));
    if (whole) { /* the model knows nothing of a target's limits */
        advice_add(study, &comparison, !argument(arguments, FLAG_NO_ADVICE) && !options->target,
                   result);
    }
    bool shown = (!whole || options->target ||
                  result_add_if_retried(study, compare_bound, arguments, result, error)) &&
                 output_result(arguments, result, error);
    cJSON_Delete(result);
    comparison_free(&comparison);
    return shown && (!whole || interrupted()) ? EXIT_INTERRUPTED : exit_status_for(shown, all_hold);
}

static int work(const struct arguments *arguments, struct setup *setup, struct error *error) {
    struct target target = {0};
    struct tool_use tools = {0};
    argument_split(arguments, FLAG_TOOLS, &tools.allowed);
    struct study study = setup->study;
    struct run_options *options = &study.options;
    options->speed = 1;
    options->target = argument(arguments, FLAG_URL) ? &target : NULL;
    options->clients = arguments->values[FLAG_CLIENT];
    options->client_count = arguments->counts[FLAG_CLIENT];
    options->intercepts = argument(arguments, FLAG_INTERCEPT);
    options->tools = &tools;
    bool ready = scenario_load_traces(&setup->scenario, error) &&
                 output_prepare(arguments, error) &&
                 argument_speed(arguments, &options->speed, error) &&
                 check_combination(arguments, &study, error) &&
                 (!options->target ||
                  (read_target(arguments, &setup->scenario, &target, error) &&
                   get_consent(arguments, &study, &target, error) && target_reach(&target, error)));
    int status = ready ? compare(arguments, setup, &study, error) : EXIT_BAD_INPUT;
    target_free(&target);
    strings_free(&tools.allowed);
    return status;
}

const struct command run_command = {
    .name = "run",
    .usage = "[SCENARIO] [OPTION]...",
    .summary = "Compare retry strategies against the mock provider",
    .details = "SCENARIO is a file or a built-in name (see `retrylab list`). Without one, --rpm,\n"
               "--tpm, --rate and --trace start from the empty scenario; otherwise `batch` is used."
               "\n\n"
               "  retrylab run --rpm 500 --jobs 3000 --out out\n"
               "  retrylab run outage-503 -s sdk-default -s full-jitter\n"
               "  retrylab run -s full-jitter-shared --expect 'success_rate>=0.99'\n",
    .flags = SIMULATION_FLAGS | REAL_TIME_FLAGS | OUTPUT_FLAGS,
    .work = work,
};
