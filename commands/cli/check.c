#include "commands/check/suite.h"
#include "commands/cli/command.h"
#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/times.h"
#include "common/version.h"
#include "sim/scenario/overrides.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHECKS = 128, DEFAULT_MAX_ATTEMPTS = 11, MOST_ATTEMPTS_ALLOWED = 1000 };
#define DEFAULT_PATIENCE_US (45 * SECOND_US)
#define DEFAULT_MAX_WAIT_US (60 * SECOND_US)

/* Those that bear on a verdict, and so go into the command that runs one check again. */
#define JUDGING_FLAGS                                                                              \
    (BIT(FLAG_STRICT) | BIT(FLAG_INTERCEPT) | BIT(FLAG_SPEED) | BIT(FLAG_MAX_ATTEMPTS) |           \
     BIT(FLAG_MAX_WAIT) | BIT(FLAG_BEFORE) | BIT(FLAG_SERVICE) | BIT(FLAG_PORT) |                  \
     BIT(FLAG_TIMEOUT) | BIT(FLAG_RESULT_FILE) | BIT(FLAG_REPLY_TEXT) | BIT(FLAG_TOOLS))

struct own_check {
    struct scenario scenario;
    struct scene scene;
    struct check_spec check;
    struct text expected;
};

/* Which checks run: the built-in ones and the user's own, narrowed by patterns. */
struct selection {
    const struct check_spec *checks[MOST_CHECKS + 1]; /* ends in NULL */
    size_t count;
    struct own_check *own; /* one for each --check */
};

static bool describe_own(struct own_check *own, const char *path, bool has_jobs,
                         struct error *error) {
    const struct scenario *scenario = &own->scenario;
    if (!scenario->name || strpbrk(scenario->name, ",*?[\\") || !scenario->rule_count) {
        return fail(error, "a check needs `expect` rules, and a `name` without , * ? [ or \\");
    }
    if (scenario->endpoints.count > 1) {
        return fail(error, "endpoints: a check gives the program one address, so it needs one "
                           "`server`; to test failover, run the program against `retrylab serve`");
    }
    for (size_t i = 0; i < scenario->rule_count; i++) {
        text_printf(&own->expected, "%s%s", i ? ", " : "", scenario->rules[i].text);
    }
    own->scene =
        (struct scene){.own = scenario,
                       .calls = has_jobs ? scenario->rows->workload->jobs : 0,
                       .slow = true,
                       .real_only = endpoint_at(scenario, 0)->server.hint_form == HINT_DATE};
    own->check = (struct check_spec){
        scenario->name, own->expected.data,      scenario->description ? scenario->description : "",
        judge_own,      .scenes = {&own->scene}, .path = path};
    return true;
}

/* It takes the place of a built-in check of its name, so that a new one breaks nobody's file. */
static bool place_own(struct selection *selection, const struct check_spec *own,
                      struct error *error) {
    size_t i = 0;
    while (i < selection->count && strcmp(selection->checks[i]->id, own->id) != 0) {
        i++;
    }
    if (i < selection->count && (i == 0 || selection->checks[i]->path)) {
        return fail(error, "name: there is a check \"%s\" already", own->id);
    }
    selection->count += i == selection->count;
    selection->checks[i] = own;
    return true;
}

static bool add_own(struct selection *selection, struct own_check *own, const char *path,
                    struct error *error) {
    if (selection->count == MOST_CHECKS) {
        return fail(error, "%s: over the limit of %d checks", path, MOST_CHECKS);
    }
    cJSON *json = scenario_json_from_file(path, error);
    if (!json) {
        return false;
    }
    bool valid = scenario_read(json, &own->scenario, error) &&
                 describe_own(own, path, cJSON_IsNumber(json_at(json, "workload.jobs")), error) &&
                 place_own(selection, &own->check, error);
    cJSON_Delete(json);
    return valid || fail_at(error, "%s", path);
}

/* Fails for a pattern that matches no check. */
static bool read_patterns(const struct arguments *arguments, enum flag flag,
                          const struct selection *selection, struct strings *patterns,
                          struct error *error) {
    argument_split(arguments, flag, patterns);
    for (size_t pattern = 0; pattern < patterns->count; pattern++) {
        const char *ids[MOST_CHECKS + 1] = {0};
        bool matched = false;
        for (size_t i = 0; i < selection->count; i++) {
            ids[i] = selection->checks[i]->id;
            matched = matched || fnmatch(patterns->items[pattern], ids[i], 0) == 0;
        }
        if (!matched) {
            error_set(error, "no check matches \"%.80s\"", patterns->items[pattern]);
            error_suggest(error, patterns->items[pattern], ids);
            return fail_at(error, "--%s", flag_specs[flag].name);
        }
    }
    return true;
}

static bool select_checks(const struct arguments *arguments, struct selection *selection,
                          struct strings *allowed, struct error *error) {
    for (const struct check_spec *check = built_in_checks; check->id; check++) {
        selection->checks[selection->count++] = check;
    }
    bool valid = true;
    for (size_t i = 0; valid && i < arguments->counts[FLAG_CHECK]; i++) {
        valid = add_own(selection, &selection->own[i], arguments->values[FLAG_CHECK][i], error);
    }
    struct strings only = {0};
    valid = valid && read_patterns(arguments, FLAG_ONLY, selection, &only, error) &&
            read_patterns(arguments, FLAG_ALLOW, selection, allowed, error);
    size_t kept = 1; /* `connects` always stays */
    for (size_t i = 1; i < selection->count; i++) {
        if (!only.count || strings_match(&only, selection->checks[i]->id)) {
            selection->checks[kept++] = selection->checks[i];
        }
    }
    selection->checks[selection->count = kept] = NULL;
    strings_free(&only);
    return valid;
}

static bool read_duration(const struct arguments *arguments, enum flag flag, int64_t *duration_us,
                          struct error *error) {
    const char *given = argument(arguments, flag);
    return !given || (duration_parse(given, duration_us) && *duration_us) ||
           fail(error, "--%s: expected a duration such as 45s, not \"%.80s\"",
                flag_specs[flag].name, given);
}

static bool read_options(const struct arguments *arguments, struct tool_use *tools,
                         struct check_options *options, struct error *error) {
    *options = (struct check_options){.command = arguments->operands,
                                      .service = argument(arguments, FLAG_SERVICE),
                                      .speed = FASTEST_SPEED,
                                      .demands_speed = argument(arguments, FLAG_SPEED),
                                      .intercepts = argument(arguments, FLAG_INTERCEPT),
                                      .patience_us = DEFAULT_PATIENCE_US,
                                      .max_wait_us = DEFAULT_MAX_WAIT_US,
                                      .before = argument(arguments, FLAG_BEFORE),
                                      .result_file = argument(arguments, FLAG_RESULT_FILE),
                                      .reply_text = argument(arguments, FLAG_REPLY_TEXT),
                                      .tools = tools,
                                      .strict = argument(arguments, FLAG_STRICT),
                                      .progress = progress_show};
    argument_split(arguments, FLAG_TOOLS, &tools->allowed);
    if (!arguments->operand_count) {
        return fail(error,
                    "check: name the program to run, as in `retrylab check -- python job.py`");
    }
    uint64_t max_attempts = DEFAULT_MAX_ATTEMPTS;
    uint64_t port = 0;
    bool valid = argument_whole(arguments, FLAG_PORT, 0, LAST_PORT, &port, error) &&
                 read_duration(arguments, FLAG_TIMEOUT, &options->patience_us, error) &&
                 read_duration(arguments, FLAG_MAX_WAIT, &options->max_wait_us, error) &&
                 argument_speed(arguments, &options->speed, error) &&
                 argument_whole(arguments, FLAG_MAX_ATTEMPTS, 1, MOST_ATTEMPTS_ALLOWED,
                                &max_attempts, error);
    options->port = (int)port;
    options->max_attempts = (int64_t)max_attempts;
    return valid;
}

static bool read_baseline(const char *path, cJSON **baseline, struct error *error) {
    return !path || ((*baseline = output_read_result(path, error)) &&
                     (json_get(*baseline, "checks") ||
                      fail(error, "%s: not a result of `retrylab check --json`", path)));
}

/* The command that runs one check again, or for NULL all that ran. */
static cJSON *rerun_json(const struct arguments *arguments, const struct check_spec *check) {
    struct text line = {0};
    text_add(&line, "retrylab check");
    if (check) {
        argument_repeat(FLAG_ONLY, check->id, &line);
    }
    if (check && check->path) {
        argument_repeat(FLAG_CHECK, check->path, &line);
    }
    arguments_repeat(arguments, check ? JUDGING_FLAGS : ~OUTPUT_FLAGS, &line);
    text_add(&line, " -- ");
    arguments_repeat_operands(arguments, &line);
    return json_take_text(&line);
}

static void add_tools(const struct suite *suite, cJSON *result) {
    const struct tool_use *use = suite->options->tools;
    cJSON *names = cJSON_AddArrayToObject(result, "tools_left_alone");
    for (size_t i = 0; i < use->withheld.count; i++) {
        if (!strings_have(&use->called, use->withheld.items[i])) {
            cJSON_AddItemToArray(names, cJSON_CreateString(use->withheld.items[i]));
        }
    }
    bool follows_tool = false;
    for (size_t i = 0; i < suite->target_count; i++) {
        follows_tool |= suite->targets[i]->style & STYLE_AFTER_TOOL;
    }
    if (names->child) {
        cJSON_AddStringToObject(result, "unjudged",
                                follows_tool ? "any call that only those tools lead to"
                                             : "the call that follows a tool's result, and any "
                                               "call that a tool makes");
    }
}

/* A gate must not pass because a call that its baseline judged is now out of reach. */
static bool reaches_baseline(const struct suite *suite, struct error *error) {
    const struct tool_use *use = suite->options->tools;
    const cJSON *earlier = json_get(suite->options->baseline, "tools_left_alone");
    const char *tool = NULL;
    for (size_t i = 0; earlier && i < use->withheld.count; i++) {
        bool is_news = !strings_have(&use->called, use->withheld.items[i]);
        JSON_EACH (name, earlier) {
            is_news &=
                !cJSON_IsString(name) || strcmp(name->valuestring, use->withheld.items[i]) != 0;
        }
        tool = is_news ? use->withheld.items[i] : tool;
    }
    JSON_EACH (check, json_get(suite->options->baseline, "checks")) {
        JSON_EACH (kind, json_get(check, "calls")) {
            bool is_lost = tool && cJSON_IsString(kind);
            for (size_t i = 0; is_lost && i < suite->target_count; i++) {
                is_lost = strcmp(kind->valuestring, suite->targets[i]->kind_name) != 0;
            }
            if (is_lost) {
                return fail(error,
                            "the baseline judged \"%s\", which this run does not reach: it leaves "
                            "the tool %s alone. Allow it with --tools, or save a new baseline",
                            kind->valuestring, tool);
            }
        }
    }
    return true;
}

static int report(const struct arguments *arguments, const struct suite *suite,
                  const struct check_spec *const *checks, struct error *error) {
    const struct check_options *options = suite->options;
    struct text program = {0};
    arguments_repeat_operands(arguments, &program);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
    cJSON_AddStringToObject(result, "command", "check");
    json_put(result, "program", json_take_text(&program));
    if (options->before) {
        cJSON_AddStringToObject(result, "before", options->before);
    }
    if (options->service) {
        cJSON_AddStringToObject(result, "service", options->service);
        cJSON_AddNumberToObject(result, "service_starts", suite->stage.starts);
    }
    json_put(result, "reproduce", rerun_json(arguments, NULL));
    cJSON_AddNumberToObject(result, "speed", suite->speed);
    cJSON_AddBoolToObject(result, "strict", options->strict);
    add_tools(suite, result);
    bool is_blocked = false;
    for (; *checks; checks++) {
        cJSON *entry = json_add_to(result, "checks");
        is_blocked |= ruling_write(suite, *checks, entry);
        json_put(entry, "rerun", rerun_json(arguments, *checks));
    }
    bool shown = output_result(arguments, result, error);
    cJSON_Delete(result);
    if (suite->cannot_start_fast) {
        fprintf(stderr,
                "The checks ran in real time, which is slower and cannot see long waits out: %s.\n",
                suite->why_real_time.message);
    }
    return exit_status_for(shown, !is_blocked);
}

static void show_program_output(const char *text) {
    progress_clear();
    fputs("The program printed:\n  ", stderr);
    for (; *text; text++) {
        if (*text == '\n') {
            fputs(text[1] ? "\n  " : "", stderr);
        } else {
            fputc(iscntrl((unsigned char)*text) ? ' ' : *text, stderr);
        }
    }
    fputc('\n', stderr);
}

static int run(const struct arguments *arguments, struct error *error) {
    struct check_options options;
    struct tool_use tools = {.keeps_names = true};
    struct selection selection = {
        .own = allocate(arguments->counts[FLAG_CHECK], sizeof *selection.own)};
    struct suite suite = {.options = &options};
    struct text program_output = {0};
    interrupts_catch();
    bool ran = read_options(arguments, &tools, &options, error) &&
               select_checks(arguments, &selection, &options.allowed, error) &&
               read_baseline(argument(arguments, FLAG_BASELINE), &options.baseline, error) &&
               output_prepare(arguments, error) && suite_connect(&suite, &program_output, error) &&
               reaches_baseline(&suite, error) && suite_run(&suite, selection.checks, error);
    int status = ran             ? report(arguments, &suite, selection.checks, error)
                 : interrupted() ? EXIT_INTERRUPTED
                                 : EXIT_BAD_INPUT;
    if (program_output.length) {
        show_program_output(program_output.data);
    }
    text_free(&program_output);
    suite_free(&suite);
    for (size_t i = 0; i < arguments->counts[FLAG_CHECK]; i++) {
        scenario_free(&selection.own[i].scenario);
        text_free(&selection.own[i].expected);
    }
    free(selection.own);
    strings_free(&options.allowed);
    strings_free(&tools.allowed);
    strings_free(&tools.called);
    strings_free(&tools.withheld);
    cJSON_Delete(options.baseline);
    return status;
}

const struct command check_command = {
    .name = "check",
    .usage = "[OPTION]... -- COMMAND...",
    .summary = "Test a real program's retry behaviour",
    .details = "COMMAND is run many times, each against a mock of its own. It takes its base URL\n"
               "from OPENAI_BASE_URL, ANTHROPIC_BASE_URL, RETRYLAB_URL or a {url} argument, makes\n"
               "its call, and exits 0 if it got an answer. `retrylab list checks` has the checks.\n"
               "Its tools are left alone, unless a request forces one or --tools allows it.\n\n"
               "  retrylab check -- python job.py\n"
               "  retrylab check --only 'retry-after-*' -- node job.js\n"
               "  retrylab check --service 'node app.js' -- curl -fsS localhost:3000/ask\n",
    .flags = BIT(FLAG_ONLY) | BIT(FLAG_ALLOW) | JUDGING_FLAGS | BIT(FLAG_CHECK) |
             BIT(FLAG_BASELINE) | OUTPUT_FLAGS,
    .takes_many_operands = true,
    .run = run,
};
