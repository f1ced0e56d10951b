#include "commands/cli/command.h"
#include "commands/cli/wrap.h"
#include "common/memory.h"
#include "common/schema.h"
#include "sim/scenario/builtin.h"
#include "sim/scenario/scenario.h"
#include "strategies/host/stack.h"
#include "strategies/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_WIDTH = 14 };

static void print_layer(const struct layer *layer) {
    const struct retrylab_strategy *strategy = layer->strategy;
    print_entry("rule", KEY_WIDTH, strategy->summary ? strategy->summary : "");
    const char *unsourced = registry_is_built_in(strategy) ? "none: these rules are retrylab's own"
                                                           : "a plug-in, which names no source";
    print_entry("source", KEY_WIDTH, strategy->source ? strategy->source : unsourced);
    cJSON *settings = layer_describe(layer);
    const cJSON *setting;
    cJSON_ArrayForEach (setting, settings) {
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

static void suggest(const char *name, struct error *error) {
    const char **names = NULL;
    size_t capacity = 0;
    size_t count = 0;
    for (const struct retrylab_strategy *strategy; (strategy = registry_at(count)); count++) {
        names = grow_array((void *)names, &capacity, count + 2, sizeof *names);
        names[count] = strategy->name;
    }
    for (const struct builtin_scenario *builtin = builtin_scenarios; builtin->name; builtin++) {
        names = grow_array((void *)names, &capacity, count + 2, sizeof *names);
        names[count++] = builtin->name;
    }
    error_set(error, "show: nothing is called \"%.200s\"", name);
    error_suggest(error, name, names);
    free((void *)names);
}

static int run(const struct arguments *arguments, struct error *error) {
    const char *name = arguments->operands[0];
    if (!name) {
        error_set(error, "show: name a strategy or a scenario; `retrylab list` has them all");
        return EXIT_BAD_INPUT;
    }
    if (strcmp(name, "schema") == 0) {
        show_schema();
        return EXIT_FINE;
    }
    if (registry_find(name)) {
        return show_strategy(name, error) ? EXIT_FINE : EXIT_BAD_INPUT;
    }
    if (builtin_json(name)) {
        fputs(builtin_json(name), stdout);
        return EXIT_FINE;
    }
    suggest(name, error);
    return EXIT_BAD_INPUT;
}

const struct command show_command = {
    .name = "show",
    .usage = "NAME|schema",
    .summary = "Show a strategy's rules, a scenario's JSON, or the JSON Schema of scenarios",
    .details = "  retrylab show sdk-stacked\n"
               "  retrylab show batch > mine.json\n"
               "  retrylab show schema > scenario.schema.json\n",
    .flags = BIT(FLAG_PLUGIN),
    .most_operands = 1,
    .run = run,
};
