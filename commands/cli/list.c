/* `list` and `show`, which tell what is built in. */
#include "commands/check/check.h"
#include "commands/cli/command.h"
#include "common/fields.h"
#include "sim/scenario/builtin.h"
#include "strategies/host/stack.h"
#include "strategies/registry.h"

#include <stdio.h>
#include <string.h>

enum { COLUMNS = 100, INDENT = 2, PATH_WIDTH = 38, NAME_WIDTH = 23, KEY_WIDTH = 14 };

/* Prints `label` in a column `width` wide, and beside it `words`, wrapped to 100 columns. */
static void print_entry(const char *label, int width, const char *words) {
    int column = printf("%*s%-*s", INDENT, "", width, label);
    while (*words) {
        int length = (int)strcspn(words, " ");
        if (column + 1 + length > COLUMNS) {
            column = printf("\n%*s", INDENT + width, "") - 1;
        }
        column += printf(" %.*s", length, words);
        words += length;
        words += strspn(words, " ");
    }
    putchar('\n');
}

static void print_keys(const char *prefix, const struct shape *shape) {
    for (const struct field *field = shape->fields; field->name; field++) {
        struct text words = {0};
        text_printf(&words, "%s%s", field->help,
                    field->type == FIELD_DURATION ? " A duration." : "");
        for (size_t i = 0; field->choices && field->choices[i]; i++) {
            text_printf(&words, "%s %s%s", i ? "" : " One of:", field->choices[i],
                        field->choices[i + 1] ? "," : ".");
        }
        if (field->otherwise) {
            text_printf(&words, " Default: %s.", field->otherwise);
        }
        struct text path = {0};
        text_printf(&path, "%s%s", prefix, field->name);
        print_entry(path.data, PATH_WIDTH, words.data);
        if (field->shape) {
            text_add(&path, field->type == FIELD_LIST ? ".N." : ".");
            print_keys(path.data, field->shape);
        }
        text_free(&path);
        text_free(&words);
    }
}

/* Every key of a scenario, by the path that --set takes. */
static void list_keys(void) {
    puts("Scenario keys (--set KEY=VALUE), where N is an item's index or name:");
    print_keys("", &scenario_shape);
}

static void list_strategies(void) {
    puts("Strategies (retrylab run -s NAME):");
    const struct retrylab_strategy *strategy;
    for (size_t i = 0; (strategy = registry_at(i)); i++) {
        print_entry(strategy->name, NAME_WIDTH, strategy->summary ? strategy->summary : "");
    }
}

static void list_scenarios(void) {
    puts("Scenarios (retrylab run NAME):");
    for (const struct builtin_scenario *builtin = builtin_scenarios; builtin->name; builtin++) {
        cJSON *scenario = cJSON_Parse(builtin->json);
        print_entry(builtin->name, NAME_WIDTH, json_string(scenario, "description", ""));
        cJSON_Delete(scenario);
    }
}

static void list_checks(void) {
    puts("Checks (retrylab check --only ID), and what each expects of a program:");
    for (const struct check_spec *check = built_in_checks; check->id; check++) {
        print_entry(check->id, NAME_WIDTH, check->expected);
    }
}

static int list(const struct arguments *arguments, struct error *error) {
    static const char *const kinds[] = {"strategies", "scenarios", "checks", "keys", NULL};
    static void (*const listers[])(void) = {list_strategies, list_scenarios, list_checks,
                                            list_keys};
    const char *wanted = arguments->operands[0];
    if (wanted && index_of(wanted, kinds) < 0) {
        error_set(error, "list: there is no list of \"%.80s\"", wanted);
        error_suggest(error, wanted, kinds);
        return EXIT_BAD_INPUT;
    }
    for (int i = 0; kinds[i]; i++) {
        if (wanted ? index_of(wanted, kinds) == i : listers[i] != list_keys) {
            fputs(i && !wanted ? "\n" : "", stdout);
            listers[i]();
        }
    }
    return EXIT_FINE;
}

const struct command list_command = {
    .name = "list",
    .usage = "[strategies|scenarios|checks|keys]",
    .summary = "List what is built in",
    .details = "With no argument, all but the keys of a scenario.\n"
               "`retrylab show NAME` tells more about a strategy or a scenario.\n",
    .flags = BIT(FLAG_PLUGIN),
    .run = list,
};

static void print_layer(const struct layer *layer) {
    const struct retrylab_strategy *strategy = layer->strategy;
    print_entry("rule", KEY_WIDTH, strategy->summary ? strategy->summary : "");
    const char *unsourced = registry_is_built_in(strategy) ? "none: these rules are retrylab's own"
                                                           : "a plug-in, which names no source";
    print_entry("source", KEY_WIDTH, strategy->source ? strategy->source : unsourced);
    cJSON *settings = layer_describe(layer);
    JSON_EACH (setting, settings) {
        char *value = cJSON_PrintUnformatted(setting);
        bool is_limit = strcmp(setting->string, "rpm") == 0 || strcmp(setting->string, "tpm") == 0;
        const char *unset = is_limit ? "the server's" : "none";
        print_entry(setting->string, KEY_WIDTH, cJSON_IsNull(setting) ? unset : value);
        cJSON_free(value);
    }
    cJSON_Delete(settings);
}

static bool show_strategy(const char *name, struct error *error) {
    struct stack stack;
    if (!stack_resolve(&(struct list){0}, name, &stack, error)) {
        return false;
    }
    for (size_t level = 0; level < stack.depth; level++) {
        printf("%s%s\n", level ? "\nwraps " : "", stack.layers[level].strategy->name);
        print_layer(&stack.layers[level]);
    }
    puts("\nDurations are in seconds.");
    return true;
}

static void show_schema(void) {
    cJSON *schema = schema_document(&scenario_shape, "A retrylab scenario");
    struct text printed = {0};
    json_print(&printed, schema);
    fputs(printed.data, stdout);
    text_free(&printed);
    cJSON_Delete(schema);
}

static bool nothing_is_called(const char *name, struct error *error) {
    struct strings names = {0};
    for (const struct retrylab_strategy *strategy; (strategy = registry_at(names.count));) {
        strings_add(&names, "%s", strategy->name);
    }
    for (const struct builtin_scenario *builtin = builtin_scenarios; builtin->name; builtin++) {
        strings_add(&names, "%s", builtin->name);
    }
    error_set(error, "show: nothing is called \"%.200s\"", name);
    error_suggest(error, name, (const char *const *)names.items);
    strings_free(&names);
    return false;
}

static int show(const struct arguments *arguments, struct error *error) {
    const char *name = arguments->operands[0];
    bool shown = true;
    if (!name) {
        shown = fail(error, "show: name a strategy or a scenario; `retrylab list` has them all");
    } else if (strcmp(name, "schema") == 0) {
        show_schema();
    } else if (registry_find(name)) {
        shown = show_strategy(name, error);
    } else if (builtin_json(name)) {
        fputs(builtin_json(name), stdout);
    } else {
        shown = nothing_is_called(name, error);
    }
    return exit_status_for(shown, true);
}

const struct command show_command = {
    .name = "show",
    .usage = "NAME|schema",
    .summary = "Show a strategy's rules, a scenario's JSON, or the JSON Schema of scenarios",
    .details = "  retrylab show sdk-stacked\n"
               "  retrylab show batch > mine.json\n"
               "  retrylab show schema > scenario.schema.json\n",
    .flags = BIT(FLAG_PLUGIN),
    .run = show,
};
