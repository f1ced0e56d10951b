/* From a ruling to its entry in the result: whether it fails the build, and where the example
 * clients do right what it found wrong. */
#include "commands/check/suite.h"

#include "commands/check/example_lines.h"
#include "common/memory.h"
#include "common/platform/process.h"
#include "common/sdk_lines.h"

#include <libgen.h>
#include <math.h>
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

static void add_passage(const struct lesson *lesson, enum language language, struct text *out) {
    const struct passage *passage = &lesson->passages[language];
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

void example_lines(const char *cause, const char *user_agent, const char *const *command,
                   struct text *out) {
    for (size_t i = 0; cause && i < COUNT_OF(lessons); i++) {
        if (index_of(cause, lessons[i].causes) >= 0) {
            add_passage(&lessons[i], language_of(user_agent, command), out);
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

enum { MOST_ATTEMPTS_SHOWN = 40 };

static const char FIX_FOR_NO_EVIDENCE[] =
    "Nothing was shown to be wrong, nor right. If time ran out, give a longer --timeout. "
    "To do without this check, name it in --allow.";

static cJSON *timeline_of(const struct probe *probe) {
    cJSON *timeline = cJSON_CreateArray();
    for (size_t i = 0; probe && i < probe->observer.count && i < MOST_ATTEMPTS_SHOWN; i++) {
        const struct observation *observation = &probe->observer.observations[i];
        cJSON *entry = cJSON_CreateObject();
        int64_t at_us = observation->time_us - probe->observer.observations->time_us;
        json_put(entry, "at_s", json_figure(seconds_of(at_us)));
        json_put(entry, "status",
                 json_figure(observation->status ? (double)observation->status : NAN));
        cJSON_AddStringToObject(entry, "cause", cause_names[observation->cause]);
        json_put(entry, "hint_s",
                 json_figure(observation->hinted ? seconds_of(observation->hint_us) : NAN));
        cJSON_AddItemToArray(timeline, entry);
    }
    return timeline;
}

/* A fault that is known in one call excuses none in another. An entry with no names knows of one.
 */
static bool has_spread(const cJSON *earlier, const struct strings *calls) {
    const cJSON *known = json_get(earlier, "calls");
    size_t known_count = 0;
    const cJSON *name;
    cJSON_ArrayForEach (name, known) {
        known_count += cJSON_IsString(name) && calls->count &&
                       index_of(name->valuestring, (const char *const *)calls->items) >= 0;
    }
    return calls->count > (cJSON_GetArraySize(known) ? known_count : 1);
}

cJSON *ruling_json(const struct check_spec *check, const struct ruling *ruling,
                   const struct strings *calls, const struct leniency *leniency) {
    const cJSON *known = json_find(leniency->baseline, "id", check->id);
    int earlier = index_of(json_string(known, "verdict", ""), verdict_names);
    bool undecided = ruling->verdict == VERDICT_INCONCLUSIVE;
    bool counts = ruling->verdict >= (leniency->strict ? VERDICT_INCONCLUSIVE : VERDICT_FAIL) ||
                  (undecided && earlier == VERDICT_PASS);
    const char *excuse = NULL;
    if (counts && strings_match(&leniency->allowed, check->id)) {
        excuse = "allowed";
    } else if (counts && earlier >= (int)ruling->verdict && !has_spread(known, calls)) {
        excuse = "baseline";
    }
    const struct probe *shown = ruling->shown;
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "id", check->id);
    cJSON_AddStringToObject(entry, "verdict", verdict_names[ruling->verdict]);
    cJSON *names = cJSON_AddArrayToObject(entry, "calls");
    for (size_t i = 0; i < calls->count; i++) {
        cJSON_AddItemToArray(names, cJSON_CreateString(calls->items[i]));
    }
    cJSON_AddStringToObject(entry, "expected", check->expected);
    cJSON_AddStringToObject(entry, "observed", ruling->observed.message);
    cJSON_AddStringToObject(entry, "fix", counts && undecided ? FIX_FOR_NO_EVIDENCE : check->fix);
    /* What a failure or a warning has in common with others. */
    const char *cause = ruling->cause ? ruling->cause : check->cause;
    json_put(entry, "cause",
             json_text(ruling->verdict < VERDICT_WARN || check->path ? NULL : cause));
    cJSON_AddBoolToObject(entry, "blocking", counts && !excuse);
    json_put(entry, "excused", json_text(excuse));
    json_put(entry, "requests", json_figure(shown ? (double)shown->observer.count : 0));
    json_put(entry, "timeline", timeline_of(shown));
    return entry;
}

void ruling_add_advice(cJSON *entry, const char *user_agent, const char *const *command) {
    const char *cause = json_string(entry, "cause", NULL);
    struct text words = {0};
    text_add(&words, json_string(entry, "fix", ""));
    example_one_line(entry, user_agent, &words);
    json_put(entry, "fix", cJSON_CreateString(words.data));
    text_clear(&words);
    example_lines(cause, user_agent, command, &words);
    json_put(entry, "example", json_text(words.length ? words.data : NULL));
    text_free(&words);
}
