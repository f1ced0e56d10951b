#include "commands/check/check.h"
#include "commands/cli/command.h"
#include "commands/cli/keys.h"
#include "commands/cli/wrap.h"
#include "common/json.h"
#include "sim/scenario/builtin.h"
#include "strategies/registry.h"

#include <stdio.h>

enum { NAME_WIDTH = 23 };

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
    for (const struct check *check = built_in_checks; check->id; check++) {
        print_entry(check->id, NAME_WIDTH, check->expected);
    }
}

static int run(const struct arguments *arguments, struct error *error) {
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
    .most_operands = 1,
    .run = run,
};
