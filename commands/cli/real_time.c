#include "commands/cli/real_time.h"

#include "common/platform/waiting.h"
#include "sim/engine/live/target.h"
#include "sim/programs/fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_target(const struct arguments *arguments, const struct scenario *scenario,
                        struct target *target, struct error *error) {
    const char *variable = argument(arguments, FLAG_KEY_ENV);
    const char *template = argument(arguments, FLAG_BODY);
    target->ca_file = argument(arguments, FLAG_CACERT);
    bool valid = target_set_url(target, argument(arguments, FLAG_URL), error) &&
                 (!variable || target_add_key(target, endpoint_at(scenario, 0)->server.dialect,
                                              getenv(variable), error)) &&
                 (!template || target_read_template(target, template, error)) &&
                 target_check_api(target, endpoint_at(scenario, 0)->server.dialect, error);
    for (size_t i = 0; valid && i < arguments->flag_count; i++) {
        valid = arguments->flags[i].flag != FLAG_HEADER ||
                target_add_header(target, arguments->flags[i].value, error);
    }
    return valid &&
           (target->loopback || !argument(arguments, FLAG_SPEED) ||
            fail(error, "--speed: only a mock on loopback can keep up with a faster clock"));
}

static bool get_consent(const struct arguments *arguments, const struct setup *setup,
                        const struct target *target, struct error *error) {
    enum consent consent = consent_for(target, argument(arguments, FLAG_YES), isatty(STDIN_FILENO));
    if (consent == CONSENT_NOT_NEEDED) {
        return true;
    }
    struct exposure most = exposure_of(&setup->scenario, setup->options.seed);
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

static bool check_clients(const struct setup *setup, struct error *error) {
    const struct run_options *options = &setup->options;
    for (size_t i = 0; i < options->client_count; i++) {
        const char *command = options->clients[i];
        bool taken = index_of(command, options->clients) != (int)i;
        for (size_t k = 0; k < setup->scenario.row_count; k++) {
            taken = taken || strcmp(command, setup->scenario.rows[k].name) == 0;
        }
        if (!*command || !is_printable(command) || taken) {
            return fail(error,
                        "--client: each command must be one line, unlike the other rows' names");
        }
    }
    return !options->client_count || fleet_can_run(&setup->scenario, error);
}

static bool check_combination(const struct arguments *arguments, const struct setup *setup,
                              struct error *error) {
    const struct run_options *options = &setup->options;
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
    for (size_t i = 0; is_live && i < setup->scenario.row_count; i++) {
        if (has_url && stack_routes(&setup->scenario.rows[i].stack)) {
            return fail(error, "\"%s\" has a route, and --url is one server",
                        setup->scenario.rows[i].name);
        }
        if (stack_sees_provider(&setup->scenario.rows[i].stack)) {
            return fail(error, "the oracle runs only under virtual time; use --engine memory");
        }
    }
    return check_clients(setup, error);
}

bool real_time_prepare(const struct arguments *arguments, struct setup *setup,
                       struct real_time *real_time, struct error *error) {
    struct run_options *options = &setup->options;
    options->clients = real_time->clients =
        argument_list(arguments, FLAG_CLIENT, &options->client_count);
    options->speed = 1;
    options->intercepts = argument(arguments, FLAG_INTERCEPT);
    options->tools = &real_time->tools;
    argument_split(arguments, FLAG_TOOLS, &real_time->tools.allowed);
    if (!argument_speed(arguments, &options->speed, error) ||
        !check_combination(arguments, setup, error)) {
        return false;
    }
    if (argument(arguments, FLAG_URL)) {
        options->target = &real_time->target;
        if (!read_target(arguments, &setup->scenario, &real_time->target, error) ||
            !get_consent(arguments, setup, options->target, error) ||
            !target_reach(options->target, error)) {
            return false;
        }
    }
    if (options->engine == ENGINE_LIVE || options->client_count) {
        interrupts_catch();
    }
    return true;
}

void real_time_free(struct real_time *real_time) {
    target_free(&real_time->target);
    free((void *)real_time->clients);
    strings_free(&real_time->tools.allowed);
}
