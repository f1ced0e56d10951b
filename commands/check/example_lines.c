#include "commands/check/example_lines.h"

#include "common/memory.h"
#include "common/platform/keeper.h"
#include "common/sdk_lines.h"

#include <libgen.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum language { PYTHON, JAVASCRIPT, LANGUAGE_COUNT };

/* A passage runs from the line with `first` to the next with `last`, so that it moves with the
 * example. */
static const struct lesson {
    const char *causes[3];
    struct passage {
        const char *first, *last;
    } passages[LANGUAGE_COUNT];
} lessons[] = {
    {{"hint"}, {{"def hint_s", "return max"}, {"function hintMs", "\n}"}}},
    {{"unusable-hint"}, {{"def number", "return max"}, {"function hintMs", "\n}"}}},
    {{"gives-up", "retries-final"},
     {{"def can_pass_later", ">= 500"}, {"function canPassLater", "\n}"}}},
    {{"no-pause", "backoff"}, {{"if not wait_s", "uniform"}, {"if (!waitMs)", "}"}}},
    {{"unbounded", "shared-count"},
     {{"async def run(", "> MAX_HINT_S:\n"}, {"async run(", "> MAX_HINT_MS)"}}},
    {{"stacking"}, {{"own retries", "max_retries"}, {"own retries", "maxRetries"}}},
    {{"timeout"}, {{"timeout=", "TIMEOUT_S"}, {"timeout: ", "const stall"}}},
    {{"stream"}, {{"def ask_streaming", "return text"}, {"function askStreaming", "\n}"}}},
    {{"pool"}, {{"class Retrier", "return together"}, {"class Retrier", "together\n    }\n  }"}}},
    {{"swallows"}, {{"def run_job", "else 1"}, {"function runJob", "\n}"}}},
    {{"body"}, {{"def ask(", "return reply"}, {"function ask(", "\n}"}}},
    {{"leak"}, {{"async with stream", "is not None"}, {"for await", "}"}}},
};

/* The first regular expression that fits a word decides. */
static const struct sign {
    const char *pattern;
    enum language language;
} agent_signs[] = {{"python", PYTHON},
                   {"/js |-js/|node|^(undici|axios/|bun/|deno/)", JAVASCRIPT},
                   {0}},
  command_signs[] = {{"\\.py$", PYTHON},
                     {"\\.[cm]?[jt]s$", JAVASCRIPT},
                     {"(^|/)(node|npm|npx|pnpm|yarn|tsx|bun|deno)( |$)", JAVASCRIPT},
                     {0}};

static const struct sign *find_sign(const struct sign *sign, const char *word) {
    for (regex_t compiled; sign->pattern; sign++) {
        if (regcomp(&compiled, sign->pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0) {
            bool fits = regexec(&compiled, word, 0, NULL, 0) == 0;
            regfree(&compiled);
            if (fits) {
                return sign;
            }
        }
    }
    return NULL;
}

static enum language language_of(const char *user_agent, const char *const *command) {
    const struct sign *sign = user_agent ? find_sign(agent_signs, user_agent) : NULL;
    for (; !sign && command && *command; command++) {
        sign = find_sign(command_signs, *command);
    }
    return sign ? sign->language : PYTHON;
}

/* `make install` puts the examples in PREFIX/share/doc/retrylab, and us in PREFIX/bin. */
static void add_path(enum language language, struct text *out) {
    const char *file = language == PYTHON ? "examples/client.py" : "examples/client.mjs";
    char *program = own_program_path();
    struct text beside = {0};
    text_printf(&beside, "%s/../share/doc/retrylab/%s", dirname(program), file);
    char *installed = realpath(beside.data, NULL);
    text_add(out, installed ? installed : file);
    free(installed);
    free(program);
    text_free(&beside);
}

void example_lines(const char *cause, const char *user_agent, const char *const *command,
                   struct text *out) {
    for (size_t i = 0; cause && i < COUNT_OF(lessons); i++) {
        if (index_of(cause, lessons[i].causes) < 0) {
            continue;
        }
        enum language language = language_of(user_agent, command);
        const struct passage *passage = &lessons[i].passages[language];
        const char *text = example_clients[language].text;
        const char *first = strstr(text, passage->first);
        const char *last = first ? strstr(first, passage->last) : NULL;
        if (last) {
            size_t from = line_number(text, first);
            size_t to = line_number(text, last + strlen(passage->last));
            add_path(language, out);
            text_printf(out, from == to ? ", line %zu" : ", lines %zu to %zu", from, to);
        }
    }
}

void example_one_line(const cJSON *entry, const char *user_agent, struct text *out) {
    /* The others are in the program's timeouts, or in what it does with a reply or an error. */
    static const char *const cured[] = {"hint",     "unusable-hint", "gives-up",  "retries-final",
                                        "no-pause", "backoff",       "unbounded", "shared-count",
                                        "stacking", "stream",        "pool",      NULL};
    const char *line = sdk_line(user_agent);
    const char *check = json_string(entry, "id", "");
    /* Once a call has succeeded, the package waits for a spent quota to come back. */
    bool is_beyond_it = !strcmp(check, "concurrency") ||
                        (!strcmp(check, "quota") && cJSON_GetArraySize(json_get(entry, "calls")));
    if (line && index_of(json_string(entry, "cause", ""), cured) >= 0 && !is_beyond_it) {
        text_printf(out, " Or leave all retries to retrylab's package (" PACKAGES_PAGE "): %s",
                    line);
    }
}
