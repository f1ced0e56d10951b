#include "cli/command.h"
#include "cli/setup.h"
#include "common/waiting.h"
#include "mockserver/mock.h"

#include <stdio.h>

enum { DEFAULT_PORT = 8429 };

static int serve(const struct arguments *arguments, const struct setup *setup,
                 struct error *error) {
    uint64_t port = DEFAULT_PORT;
    if (!argument_whole(arguments, FLAG_PORT, 0, 65535, &port, error)) {
        return EXIT_BAD_INPUT;
    }
    struct mock_options options = {
        .host = argument(arguments, FLAG_HOST), .port = (int)port, .seed = setup->options.seed};
    interrupts_catch();
    struct mock *mock = mock_start(&setup->scenario.server, &options, error);
    if (!mock) {
        return EXIT_BAD_INPUT;
    }
    struct http_server *server = mock_server(mock);
    printf("listening on %s\n", http_server_url(server));
    fflush(stdout);
    fprintf(stderr, "Serving %s. Ctrl-C stops.\n", setup->origin.data);
    while (!interrupted()) {
        wait_readable(http_server_descriptor(server), http_server_wait_us(server));
        http_server_run(server);
    }
    mock_stop(mock);
    return EXIT_FINE;
}

static int run(const struct arguments *arguments, struct error *error) {
    struct setup setup;
    int status = setup_read(arguments, ENGINE_HTTP, &setup, error) ? serve(arguments, &setup, error)
                                                                   : EXIT_BAD_INPUT;
    setup_free(&setup);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .usage = "[SCENARIO] [OPTION]...",
    .summary = "Stand in for the provider, for your own client to call",
    .details =
        "Without SCENARIO, --rpm and --tpm start from the empty scenario; otherwise `batch`\n"
        "is used, which has a limit and 5% 503s.\n\n"
        "  retrylab serve --rpm 60\n"
        "  OPENAI_BASE_URL=http://127.0.0.1:8429/v1 python job.py\n",
    .flags = SERVER_FLAGS | BIT(FLAG_SEED) | BIT(FLAG_PORT) | BIT(FLAG_HOST),
    .most_operands = 1,
    .run = run,
};
