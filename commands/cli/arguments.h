/* The command line. One table of flags serves the parser and --help. */
#pragma once

#include "common/error.h"
#include "common/strings.h"
#include "common/text.h"

enum flag {
    FLAG_STRATEGY,
    FLAG_PLUGIN,
    FLAG_ENGINE,
    FLAG_RUNS,
    FLAG_SEED,
    FLAG_THREADS,
    FLAG_NO_ADVICE,
    FLAG_EXPECT,
    FLAG_SET,
    FLAG_RPM,
    FLAG_TPM,
    FLAG_JOBS,
    FLAG_RATE,
    FLAG_WORKERS,
    FLAG_TRACE,
    FLAG_VARY,
    FLAG_SHARD,
    FLAG_FIND,
    FLAG_TIERS,
    FLAG_ENDPOINT,
    FLAG_SAVE,
    FLAG_PORT,
    FLAG_HOST,
    FLAG_SPEED,
    FLAG_CLIENT,
    FLAG_INTERCEPT,
    FLAG_TOOLS,
    FLAG_URL,
    FLAG_MODEL,
    FLAG_HEADER,
    FLAG_BODY,
    FLAG_KEY_ENV,
    FLAG_CACERT,
    FLAG_YES,
    FLAG_JOURNAL,
    FLAG_UNTIL_EOF,
    FLAG_ONLY,
    FLAG_ALLOW,
    FLAG_STRICT,
    FLAG_MAX_ATTEMPTS,
    FLAG_MAX_WAIT,
    FLAG_TIMEOUT,
    FLAG_BEFORE,
    FLAG_SERVICE,
    FLAG_RESULT_FILE,
    FLAG_REPLY_TEXT,
    FLAG_CHECK,
    FLAG_BASELINE,
    FLAG_VERBOSE,
    FLAG_JSON,
    FLAG_OUT,
    FLAG_JUNIT,
    FLAG_MARKDOWN,
    FLAG_HELP,
    FLAG_COUNT
};

#define BIT(flag) (UINT64_C(1) << (flag))
#define SERVER_FLAGS (BIT(FLAG_SET) | BIT(FLAG_RPM) | BIT(FLAG_TPM))
#define WORKLOAD_FLAGS (BIT(FLAG_JOBS) | BIT(FLAG_RATE) | BIT(FLAG_WORKERS) | BIT(FLAG_TRACE))
#define FILE_FLAGS (BIT(FLAG_OUT) | BIT(FLAG_JUNIT) | BIT(FLAG_MARKDOWN))
#define OUTPUT_FLAGS (BIT(FLAG_VERBOSE) | BIT(FLAG_JSON) | FILE_FLAGS)
#define SIMULATION_FLAGS                                                                           \
    (SERVER_FLAGS | WORKLOAD_FLAGS | BIT(FLAG_STRATEGY) | BIT(FLAG_PLUGIN) | BIT(FLAG_ENGINE) |    \
     BIT(FLAG_RUNS) | BIT(FLAG_SEED) | BIT(FLAG_THREADS) | BIT(FLAG_NO_ADVICE) | BIT(FLAG_EXPECT))

enum { LAST_PORT = 65535 };

struct flag_spec {
    const char *name;
    const char *value; /* its name in --help; NULL for a switch */
    const char *help;
    const char *key; /* the scenario key that it is short for */
    char letter;
    bool is_output; /* any other FILE is an input */
};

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
