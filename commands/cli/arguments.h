/* The command line. One table of flags serves the parser and --help. */
#pragma once

#include "common/error.h"
#include "common/text.h"

struct flag_spec {
    const char *name;
    const char *value; /* its name in --help; NULL for a switch */
    const char *help;
    const char *key; /* the scenario key that it is short for */
    char letter;
    bool is_output; /* any other FILE is an input */
};

/* Each flag with its `struct flag_spec`, in the order of --help. */
#define EACH_FLAG(X)                                                                               \
    X(FLAG_STRATEGY, "strategy", "NAME", "Use this strategy; repeat it to compare several",        \
      .letter = 's')                                                                               \
    X(FLAG_PLUGIN, "plugin", "FILE.so", "Load strategies from this library; it runs as you")       \
    X(FLAG_ENGINE, "engine", "ENGINE", "http or memory (virtual time, same figures), or live")     \
    X(FLAG_RUNS, "runs", "N", "Runs of each strategy (default 5)", "runs")                         \
    X(FLAG_SEED, "seed", "N", "The same seed gives the same result (default 1)")                   \
    X(FLAG_THREADS, "threads", "N", "Threads to use (default: one a core)")                        \
    X(FLAG_NO_ADVICE, "no-advice", NULL,                                                           \
      "Skip the oracle, and the runs under other windows and settings")                            \
    X(FLAG_EXPECT, "expect", "RULE", "Must hold in every run, such as 'success_rate>=0.99'")       \
    X(FLAG_SET, "set", "KEY=VALUE", "Change a scenario key, such as server.window=sliding")        \
    X(FLAG_RPM, "rpm", "N", "Limit on requests a minute", "server.rpm")                            \
    X(FLAG_TPM, "tpm", "N", "Limit on tokens a minute", "server.tpm")                              \
    X(FLAG_JOBS, "jobs", "N", "Calls to make", "workload.jobs")                                    \
    X(FLAG_RATE, "rate", "N", "Jobs arriving each second, at random", "workload.rate")             \
    X(FLAG_WORKERS, "workers", "N", "Jobs in progress at once", "workload.workers")                \
    X(FLAG_TRACE, "trace", "FILE", "Replay a CSV or JSON Lines trace", "workload.trace")           \
    X(FLAG_VARY, "vary", "KEY=VALUES",                                                             \
      "A key to vary, over a list or a range; repeat it for a grid")                               \
    X(FLAG_SHARD, "shard", "I/N", "Run only part I of N, for `report` to merge")                   \
    X(FLAG_FIND, "find", "KEY", "The key whose value is sought")                                   \
    X(FLAG_TIERS, "tiers", "FILE", "Find the cheapest of these tiers, in place of a key")          \
    X(FLAG_ENDPOINT, "endpoint", "NAME", "The endpoint that the tiers are for")                    \
    X(FLAG_SAVE, "save", "FILE", "Write the twin there as a scenario, with its jobs beside it",    \
      .is_output = true)                                                                           \
    X(FLAG_PORT, "port", "N", "The mock's port; 0 picks a free one (serve's default: 8429)")       \
    X(FLAG_HOST, "host", "ADDRESS", "Address to listen on (default 127.0.0.1)")                    \
    X(FLAG_SPEED, "speed", "X", "Run the clock X times as fast")                                   \
    X(FLAG_CLIENT, "client", "COMMAND", "Give a real program a row, measured by the mock")         \
    X(FLAG_INTERCEPT, "intercept", NULL,                                                           \
      "Be the program's HTTPS proxy too, and answer for every host")                               \
    X(FLAG_TOOLS, "tools", "PATTERN",                                                              \
      "Tools that the mock may call; the program really runs them")                                \
    X(FLAG_URL, "url", "BASE", "Load your own server instead of the mock; without /v1")            \
    X(FLAG_MODEL, "model", "NAME", "The model to ask for", "workload.model")                       \
    X(FLAG_HEADER, "header", "'NAME: VALUE'", "Add a header to each request to --url")             \
    X(FLAG_BODY, "body", "FILE", "A JSON template for each request to --url")                      \
    X(FLAG_KEY_ENV, "key-env", "VARIABLE", "Send the API key in this variable to --url")           \
    X(FLAG_CACERT, "cacert", "FILE", "Verify --url against this certificate authority")            \
    X(FLAG_YES, "yes", NULL, "Agree to the stated load on a host other than loopback")             \
    X(FLAG_JOURNAL, "journal", "FILE", "Append a JSON line for each request", .is_output = true)   \
    X(FLAG_UNTIL_EOF, "until-eof", NULL, "End when standard input does")                           \
    X(FLAG_ONLY, "only", "ID,ID", "Run only these checks; * matches anything")                     \
    X(FLAG_ALLOW, "allow", "ID,ID", "Report these checks, but do not fail on them")                \
    X(FLAG_STRICT, "strict", NULL, "Fail on warnings and missing evidence too")                    \
    X(FLAG_MAX_ATTEMPTS, "max-attempts", "N", "Requests allowed for one call (default 11)")        \
    X(FLAG_MAX_WAIT, "max-wait", "DURATION", "Giving up on a longer hint is right (60s)")          \
    X(FLAG_TIMEOUT, "timeout", "DURATION",                                                         \
      "For a process's first request, and again after it (45s)")                                   \
    X(FLAG_BEFORE, "before", "COMMAND", "Run before each case, to clear the program's state")      \
    X(FLAG_SERVICE, "service", "COMMAND", "A long-running program, which the other only triggers") \
    X(FLAG_RESULT_FILE, "result-file", "FILE", "Where the program writes the answer that it got")  \
    X(FLAG_REPLY_TEXT, "reply-text", "TEXT", "The answer to give, for a program that parses it")   \
    X(FLAG_CHECK, "check", "FILE", "Add a check of your own, as a scenario with rules")            \
    X(FLAG_BASELINE, "baseline", "FILE", "Fail only on what got worse since this result")          \
    X(FLAG_VERBOSE, "verbose", NULL, "Also print the assumptions, and the rest of the figures")    \
    X(FLAG_JSON, "json", NULL, "Print the result as JSON, and nothing else")                       \
    X(FLAG_OUT, "out", "DIR", "Write the report there: a page, charts and data")                   \
    X(FLAG_JUNIT, "junit", "FILE", "Write what passed and failed as JUnit XML", .is_output = true) \
    X(FLAG_MARKDOWN, "markdown", "FILE", "Write the report as Markdown", .is_output = true)        \
    X(FLAG_HELP, "help", NULL, "Show this help", .letter = 'h')

#define NAME_OF(flag, ...) flag,
enum flag { EACH_FLAG(NAME_OF) FLAG_COUNT };

#define BIT(flag) (UINT64_C(1) << (flag))
#define SERVER_FLAGS (BIT(FLAG_SET) | BIT(FLAG_RPM) | BIT(FLAG_TPM))
#define WORKLOAD_FLAGS (BIT(FLAG_JOBS) | BIT(FLAG_RATE) | BIT(FLAG_WORKERS) | BIT(FLAG_TRACE))
#define FILE_FLAGS (BIT(FLAG_OUT) | BIT(FLAG_JUNIT) | BIT(FLAG_MARKDOWN))
#define OUTPUT_FLAGS (BIT(FLAG_VERBOSE) | BIT(FLAG_JSON) | FILE_FLAGS)
#define SIMULATION_FLAGS                                                                           \
    (SERVER_FLAGS | WORKLOAD_FLAGS | BIT(FLAG_STRATEGY) | BIT(FLAG_PLUGIN) | BIT(FLAG_ENGINE) |    \
     BIT(FLAG_RUNS) | BIT(FLAG_SEED) | BIT(FLAG_THREADS) | BIT(FLAG_NO_ADVICE) | BIT(FLAG_EXPECT))

enum { LAST_PORT = 65535 };

extern const struct flag_spec flag_specs[FLAG_COUNT];

struct given_flag {
    enum flag flag;
    const char *value;
    struct text key; /* the scenario key that it sets; empty if it sets none */
    const char *key_value;
};

struct arguments {
    const char *command;
    struct given_flag *flags; /* in order */
    size_t flag_count;
    uint64_t given;                  /* their BITs */
    const char **values[FLAG_COUNT]; /* the same by flag, each list ending in NULL */
    size_t counts[FLAG_COUNT];
    const char **operands; /* ends in NULL */
    size_t operand_count;
};

/* `argv[0]` is the command's name; `accepted` is a set of BITs. Either way, free the arguments. */
bool arguments_parse(int argc, char **argv, uint64_t accepted, struct arguments *arguments,
                     struct error *error);
void arguments_free(struct arguments *arguments);

/* The last value given; "" for a switch, and NULL without the flag. */
const char *argument(const struct arguments *arguments, enum flag flag);

/* Adds the parts, between commas, of every value given. */
void argument_split(const struct arguments *arguments, enum flag flag, struct strings *parts);

/* Each leaves `*value` alone without the flag. */
bool argument_whole(const struct arguments *arguments, enum flag flag, uint64_t least,
                    uint64_t most, uint64_t *value, struct error *error);
bool argument_speed(const struct arguments *arguments, double *speed, struct error *error);

/* Adds " --flag value", quoted for a shell: once, or for each of these flags that was given. */
void argument_repeat(enum flag flag, const char *value, struct text *out);
void arguments_repeat(const struct arguments *arguments, uint64_t flags, struct text *out);

/* Adds the operands, quoted for a shell. */
void arguments_repeat_operands(const struct arguments *arguments, struct text *out);

/* Adds the command that runs the same simulations again, for a shell and without its secrets. */
void replay_command(const struct arguments *arguments, struct text *out);
