#include "commands/cli/command.h"
#include "common/platform/clock.h"
#include "mockserver/mock.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_PORT = 8429 };
#define TOKEN_VARIABLE "RETRYLAB_CONTROL_TOKEN"

_Static_assert((int)MOST_ENDPOINTS <= MOST_AWAITED, "one wait covers every endpoint");

/* One for each endpoint, or for the scenario's only server. */
struct mocks {
    size_t count;
    struct mock *of[MOST_ENDPOINTS];
    const struct endpoint *endpoints; /* NULL for a lone server */
};

static cJSON *fill_scenario(const cJSON *json, struct error *error) {
    struct scenario scenario;
    if (!scenario_read(json, &scenario, error)) {
        return NULL;
    }
    bool valid = true;
    for (size_t i = 0; valid && i < scenario.classes.count; i++) {
        valid = !scenario.rows[i].workload->trace_config.path ||
                fail(error, "workload.trace: a scenario sent to the control API can name no file");
    }
    cJSON *filled = valid ? cJSON_Duplicate(scenario.filled, true) : NULL;
    scenario_free(&scenario);
    return filled;
}

static void announce_proxy(const struct http_server *server) {
    struct strings variables = {0};
    struct text lines = {0};
    http_server_add_proxy_variables(server, &variables);
    for (size_t i = 0; i < variables.count; i++) {
        text_add(&lines, "\n  export ");
        text_add_shell_word(&lines, variables.items[i]);
    }
    if (variables.count) {
        fprintf(stderr, "For a program whose address is fixed, set these in its own shell:%s\n",
                lines.data);
    }
    text_free(&lines);
    strings_free(&variables);
}

static void announce(const struct setup *setup, const struct mock_options *options,
                     const struct mocks *mocks) {
    const struct http_server *server = mock_server(mocks->of[0]);
    const char *url = http_server_url(server);
    printf("listening on %s\n", url);
    for (size_t i = 0; mocks->endpoints && i < mocks->count; i++) {
        printf("endpoint %s on %s\n", mocks->endpoints[i].name,
               http_server_url(mock_server(mocks->of[i])));
    }
    fflush(stdout);
    fprintf(stderr, "Serving %s. Ctrl-C stops. ", setup->origin.data);
    if (mocks->endpoints) {
        fputs("Give your gateway or router the endpoints' addresses.\n", stderr);
    } else {
        fprintf(stderr,
                "Point a client here with:\n"
                "  export OPENAI_BASE_URL=%s/v1 ANTHROPIC_BASE_URL=%s\n",
                url, url);
    }
    announce_proxy(server);
    if (!http_server_is_loopback(server) && !options->control_token) {
        fputs("The control API is shut on this address until " TOKEN_VARIABLE " is set.\n", stderr);
    }
}

static bool start_mocks(const struct scenario *scenario, const struct mock_options *options,
                        struct mocks *mocks, struct error *error) {
    struct servers servers = scenario_servers(scenario);
    mocks->endpoints = endpoint_at(scenario, 0)->name ? scenario->endpoints.items : NULL;
    if (options->intercepts && servers.count > 1) {
        return fail(error, "--intercept answers for every host as one server, so it cannot serve "
                           "several `endpoints`");
    }
    if (options->port + (int)servers.count - 1 > LAST_PORT) {
        return fail(error, "--port: %zu endpoints need as many ports in a row, and the last is %d",
                    servers.count, LAST_PORT);
    }
    for (size_t i = 0; i < servers.count; i++) {
        struct mock_options own = *options;
        own.port += own.port ? (int)i : 0;
        own.seed = endpoint_seed(options->seed, i);
        own.endpoint = mocks->endpoints ? mocks->endpoints[i].name : NULL;
        mocks->of[i] = i ? mock_start_beside(mocks->of[i - 1], servers.of[i], &own, error)
                         : mock_start(servers.of[i], &own, error);
        if (!mocks->of[i]) {
            return own.endpoint && i ? fail_at(error, "endpoint %s", own.endpoint) : false;
        }
        mocks->count++;
    }
    return true;
}

static void take_turn(const struct mocks *mocks) {
    int descriptors[MOST_ENDPOINTS];
    int64_t wait_us = NEVER_US;
    for (size_t i = 0; i < mocks->count; i++) {
        descriptors[i] = http_server_descriptor(mock_server(mocks->of[i]));
        wait_us = smaller(wait_us, http_server_wait_us(mock_server(mocks->of[i])));
    }
    wait_any_readable(descriptors, mocks->count, wait_us);
    for (size_t i = 0; i < mocks->count; i++) {
        http_server_run(mock_server(mocks->of[i]));
    }
}

/* Whoever read the first line may have closed the pipe since, which is no failure. */
static void print_summary(const struct mocks *mocks) {
    struct text summary = {0};
    for (size_t i = 0; i < mocks->count; i++) {
        if (mocks->endpoints) {
            text_printf(&summary, "\nEndpoint %s\n", mocks->endpoints[i].name);
        }
        stats_write_summary(mock_stats(mocks->of[i]), &summary);
    }
    dprintf(fileno(stdout), "%s", text_string(&summary));
    text_free(&summary);
}

static bool serve_until_interrupted(const struct mocks *mocks, struct error *error) {
    bool journalled = true;
    while (journalled && !interrupted()) {
        take_turn(mocks);
        journalled = mock_flush_journal(mocks->of[0], error);
    }
    for (size_t i = 0; i < mocks->count; i++) {
        mock_stop(mocks->of[i]);
    }
    journalled = journalled && mock_flush_journal(mocks->of[0], error);
    print_summary(mocks);
    return journalled;
}

static int work(const struct arguments *arguments, struct setup *setup, struct error *error) {
    struct mocks mocks = {0};
    struct tool_use tools = {0};
    argument_split(arguments, FLAG_TOOLS, &tools.allowed);
    interrupts_catch();
    if (argument(arguments, FLAG_UNTIL_EOF)) {
        interrupt_at_end_of_input();
    }
    const char *token = getenv(TOKEN_VARIABLE);
    struct mock_options options = {.host = argument(arguments, FLAG_HOST),
                                   .intercepts = argument(arguments, FLAG_INTERCEPT),
                                   .seed = setup->study.options.seed,
                                   .journal_path = argument(arguments, FLAG_JOURNAL),
                                   .fill_scenario = fill_scenario,
                                   .scenario = setup->scenario.filled,
                                   .control_token = token && *token ? token : NULL,
                                   .tools = &tools};
    uint64_t port = DEFAULT_PORT;
    bool fine = argument_whole(arguments, FLAG_PORT, 0, LAST_PORT, &port, error) &&
                argument_speed(arguments, &options.speed, error);
    options.port = (int)port;
    fine = fine && start_mocks(&setup->scenario, &options, &mocks, error);
    if (fine) {
        announce(setup, &options, &mocks);
        fine = serve_until_interrupted(&mocks, error);
    }
    while (mocks.count) {
        mock_free(mocks.of[--mocks.count]);
    }
    strings_free(&tools.allowed);
    return exit_status_for(fine, true);
}

const struct command serve_command = {
    .name = "serve",
    .usage = "[SCENARIO] [OPTION]...",
    .summary = "Stand in for the provider, for your own client to call",
    .details =
        "Without SCENARIO, --rpm and --tpm start from the empty scenario; otherwise `batch`\n"
        "is used, which has a limit and 5% 503s.\n\n"
        "  retrylab serve --rpm 60\n"
        "  OPENAI_BASE_URL=http://127.0.0.1:8429/v1 python job.py\n"
        "  curl http://127.0.0.1:8429/_retrylab/stats\n",
    .flags = SERVER_FLAGS | BIT(FLAG_SEED) | BIT(FLAG_INTERCEPT) | BIT(FLAG_TOOLS) |
             BIT(FLAG_PORT) | BIT(FLAG_HOST) | BIT(FLAG_SPEED) | BIT(FLAG_JOURNAL) |
             BIT(FLAG_UNTIL_EOF),
    .work = work,
};
