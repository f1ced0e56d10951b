#include "commands/check/judges.h"
#include "commands/check/suite.h"
#include "commands/cli/command.h"
#include "commands/cli/output.h"
#include "commands/cli/progress.h"
#include "common/duration.h"
#include "common/memory.h"
#include "common/platform/waiting.h"
#include "common/version.h"
#include "sim/scenario/overrides.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Which checks run: the built-in ones and the user's own, narrowed by patterns. */

enum { MOST_CHECKS = 128 };

struct own_check {
    struct scenario scenario;
    struct scene scene;
    struct check_spec check;
    struct text expected;
};

/* Start from `{0}`. */
struct selection {
    const struct check_spec *checks[MOST_CHECKS + 1]; /* ends in NULL */
    size_t count;
    struct own_check *own[MOST_CHECKS];
    size_t own_count;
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

static bool add_own(struct selection *selection, const char *path, struct error *error) {
    if (selection->count == MOST_CHECKS || selection->own_count == MOST_CHECKS) {
        return fail(error, "%s: over the limit of %d checks", path, MOST_CHECKS);
    }
    cJSON *json = scenario_json_from_file(path, error);
    if (!json) {
        return false;
    }
    struct own_check *own = selection->own[selection->own_count++] = allocate(1, sizeof *own);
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

/* `connects` always stays. */
static void selection_narrow(struct selection *selection, const struct strings *patterns) {
    size_t kept = 1;
    for (size_t i = 1; i < selection->count; i++) {
        if (!patterns->count || strings_match(patterns, selection->checks[i]->id)) {
            selection->checks[kept++] = selection->checks[i];
        }
    }
    selection->checks[selection->count = kept] = NULL;
}

static void selection_free(struct selection *selection) {
    for (size_t i = 0; i < selection->own_count; i++) {
        scenario_free(&selection->own[i]->scenario);
        text_free(&selection->own[i]->expected);
        free(selection->own[i]);
    }
}

enum { DEFAULT_MAX_ATTEMPTS = 11 };
#define DEFAULT_PATIENCE_US (45 * SECOND_US)
#define DEFAULT_MAX_WAIT_US (60 * SECOND_US)

/* Those that bear on a verdict, and so go into the command that runs one check again. */
#define JUDGING_FLAGS                                                                              \
    (BIT(FLAG_STRICT) | BIT(FLAG_INTERCEPT) | BIT(FLAG_SPEED) | BIT(FLAG_MAX_ATTEMPTS) |           \
     BIT(FLAG_MAX_WAIT) | BIT(FLAG_BEFORE) | BIT(FLAG_SERVICE) | BIT(FLAG_PORT) |                  \
     BIT(FLAG_TIMEOUT) | BIT(FLAG_RESULT_FILE) | BIT(FLAG_REPLY_TEXT) | BIT(FLAG_TOOLS))

struct order {
    struct check_options options;
    struct selection selection;
    struct leniency leniency;
    struct tool_use tools;
    cJSON *baseline;
};

static bool read_duration(const struct arguments *arguments, enum flag flag, int64_t *duration_us,
                          struct error *error) {
    const char *given = argument(arguments, flag);
    return !given || (duration_parse(given, duration_us) && *duration_us) ||
           fail(error, "--%s: expected a duration such as 45s, not \"%.80s\"",
                flag_specs[flag].name, given);
}

static bool read_options(const struct arguments *arguments, struct check_options *options,
                         struct error *error) {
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
                                      .progress = progress_show};
    if (!arguments->operand_count) {
        return fail(error,
                    "check: name the program to run, as in `retrylab check -- python job.py`");
    }
    uint64_t max_attempts = DEFAULT_MAX_ATTEMPTS;
    uint64_t port = 0;
    bool valid = argument_whole(arguments, FLAG_PORT, 0, 65535, &port, error) &&
                 read_duration(arguments, FLAG_TIMEOUT, &options->patience_us, error) &&
                 read_duration(arguments, FLAG_MAX_WAIT, &options->max_wait_us, error) &&
                 argument_speed(arguments, &options->speed, error) &&
                 argument_whole(arguments, FLAG_MAX_ATTEMPTS, 1, 1000, &max_attempts, error);
    options->port = (int)port;
    options->max_attempts = (int64_t)max_attempts;
    return valid;
}

static bool read_baseline(const char *path, struct order *order, struct error *error) {
    if (!path) {
        return true;
    }
    order->baseline = output_read_result(path, error);
    order->leniency.baseline = json_get(order->baseline, "checks");
    return order->baseline && (order->leniency.baseline ||
                               fail(error, "%s: not a result of `retrylab check --json`", path));
}

static bool read_order(const struct arguments *arguments, struct order *order,
                       struct error *error) {
    struct selection *selection = &order->selection;
    for (const struct check_spec *check = built_in_checks; check->id; check++) {
        selection->checks[selection->count++] = check;
    }
    bool valid = read_options(arguments, &order->options, error);
    for (size_t i = 0; valid && i < arguments->flag_count; i++) {
        valid = arguments->flags[i].flag != FLAG_CHECK ||
                add_own(selection, arguments->flags[i].value, error);
    }
    struct strings only = {0};
    valid = valid && read_patterns(arguments, FLAG_ONLY, selection, &only, error) &&
            read_patterns(arguments, FLAG_ALLOW, selection, &order->leniency.allowed, error) &&
            read_baseline(argument(arguments, FLAG_BASELINE), order, error);
    order->leniency.strict = argument(arguments, FLAG_STRICT);
    order->options.tools = &order->tools;
    argument_split(arguments, FLAG_TOOLS, &order->tools.allowed);
    selection_narrow(selection, &only);
    strings_free(&only);
    return valid;
}

static cJSON *rerun_json(const struct arguments *arguments, const struct check_spec *check) {
    struct text line = {0};
    text_add(&line, "retrylab check --only ");
    text_add_shell_word(&line, check->id);
    if (check->path) {
        text_add(&line, " --check ");
        text_add_shell_word(&line, check->path);
    }
    arguments_repeat(arguments, JUDGING_FLAGS, &line);
    text_add(&line, " -- ");
    arguments_repeat_operands(arguments, &line);
    cJSON *json = cJSON_CreateString(line.data);
    text_free(&line);
    return json;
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
static bool reaches_baseline(const struct suite *suite, const cJSON *baseline,
                             struct error *error) {
    const struct tool_use *use = suite->options->tools;
    const cJSON *earlier = json_get(baseline, "tools_left_alone");
    const char *tool = NULL;
    for (size_t i = 0; earlier && i < use->withheld.count; i++) {
        bool is_news = !strings_have(&use->called, use->withheld.items[i]);
        const cJSON *name;
        cJSON_ArrayForEach (name, earlier) {
            is_news &= !cJSON_IsString(name) || strcmp(name->valuestring, use->withheld.items[i]);
        }
        tool = is_news ? use->withheld.items[i] : tool;
    }
    const cJSON *checks = json_get(baseline, "checks");
    const cJSON *check;
    const cJSON *kind;
    cJSON_ArrayForEach (check, checks) {
        const cJSON *kinds = json_get(check, "calls");
        cJSON_ArrayForEach (kind, kinds) {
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

static int report(const struct arguments *arguments, const struct order *order,
                  const struct suite *suite, struct error *error) {
    struct text program = {0};
    arguments_repeat_operands(arguments, &program);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
    cJSON_AddStringToObject(result, "command", "check");
    cJSON_AddStringToObject(result, "program", program.data);
    if (order->options.before) {
        cJSON_AddStringToObject(result, "before", order->options.before);
    }
    if (order->options.service) {
        cJSON_AddStringToObject(result, "service", order->options.service);
        cJSON_AddNumberToObject(result, "service_starts", suite->stage.starts);
    }
    struct text line = {0};
    text_add(&line, "retrylab check");
    arguments_repeat(arguments, ~OUTPUT_FLAGS, &line);
    text_printf(&line, " -- %s", program.data);
    cJSON_AddStringToObject(result, "reproduce", line.data);
    text_free(&line);
    cJSON_AddNumberToObject(result, "speed", suite->speed);
    cJSON_AddBoolToObject(result, "strict", order->leniency.strict);
    add_tools(suite, result);
    cJSON *entries = cJSON_AddArrayToObject(result, "checks");
    const char *service[] = {order->options.service, NULL};
    const char *const *client = *service ? service : order->options.command;
    int status = EXIT_FINE;
    for (const struct check_spec *const *check = order->selection.checks; *check; check++) {
        struct strings calls = {0};
        struct ruling ruling = suite_judge(suite, *check, &calls);
        cJSON *entry = ruling_json(*check, &ruling, &calls, &order->leniency);
        strings_free(&calls);
        ruling_add_advice(entry, suite->context.normal->user_agent, client);
        json_put(entry, "rerun", rerun_json(arguments, *check));
        cJSON_AddItemToArray(entries, entry);
        status = cJSON_IsTrue(json_get(entry, "blocking")) ? EXIT_UNMET : status;
    }
    status = output_result(arguments, result, error) ? status : EXIT_BAD_INPUT;
    cJSON_Delete(result);
    text_free(&program);
    return status;
}

static int run(const struct arguments *arguments, struct error *error) {
    struct order order = {.tools.keeps_names = true};
    struct suite suite = {.options = &order.options};
    struct text program_output = {0};
    int status = EXIT_BAD_INPUT;
    interrupts_catch();
    if (read_order(arguments, &order, error) && output_prepare(arguments, error) &&
        suite_connect(&suite, &program_output, error) &&
        reaches_baseline(&suite, order.baseline, error) &&
        suite_run(&suite, order.selection.checks, error)) {
        status = report(arguments, &order, &suite, error);
        if (suite.cannot_start_fast) {
            fprintf(
                stderr,
                "The checks ran in real time, which is slower and cannot see long waits out: %s.\n",
                suite.why_real_time.message);
        }
    } else if (interrupted()) {
        status = EXIT_INTERRUPTED;
    }
    output_program_text(text_string(&program_output));
    text_free(&program_output);
    suite_free(&suite);
    selection_free(&order.selection);
    strings_free(&order.leniency.allowed);
    strings_free(&order.tools.allowed);
    strings_free(&order.tools.called);
    strings_free(&order.tools.withheld);
    cJSON_Delete(order.baseline);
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
    .most_operands = SIZE_MAX,
    .run = run,
};
