#include "reports/result/result.h"

#include "common/version.h"

#include <math.h>

const char *const DIRECTION_NAMES[] = {"worse", "undecided", "better", "changed",
                                       "added", "removed",   NULL};

cJSON *part_at(const cJSON *scenario, const char *list, const char *key, int index) {
    const cJSON *items = array_at(scenario, list);
    return json_get(
        index || cJSON_GetArraySize(items) ? cJSON_GetArrayItem(items, index) : scenario, key);
}

static bool is_steady(const cJSON *scenario) {
    const cJSON *workload;
    int count = 0;
    while ((workload = part_at(scenario, "classes", "workload", count)) &&
           (number_at(workload, "rate") > 0 || cJSON_GetArraySize(array_at(workload, "load")))) {
        count++;
    }
    return count && !workload;
}

struct result decode_result(struct decoder *decoder, const cJSON *json) {
    double format = number_at(json, "format");
    REQUIRE(decoder, !isnan(format),
            "not a retrylab result: it has no format number; `retrylab run --json` or `--out DIR` "
            "makes one");
    REQUIRE(decoder, format == RESULT_FORMAT,
            "the result has format %g, and retrylab %s reads only format %d", format,
            RETRYLAB_VERSION, RESULT_FORMAT);
    const cJSON *changes = json_get(json, "changes");
    require_list(decoder, changes, "items");
    require_list(decoder, changes, "notes");
    return (struct result){
        .json = json,
        .command = json_string(json, "command", "run"),
        .origin = json_string(json, "origin", NULL),
        .engine = json_get(json, "engine") ? json_string(json, "engine", "-") : NULL,
        .seed = json_string(json, "seed", "-"),
        .program = json_string(json, "program", NULL),
        .runs = number_at(json, "runs"),
        .speed = number_at(json, "speed"),
        .partial = is_true_at(json, "partial"),
        .scenario = json_get(json, "scenario"),
        .has_classes = cJSON_GetArraySize(array_at(json_get(json, "scenario"), "classes")) > 0,
        .is_steady = is_steady(json_get(json, "scenario")),
        .rules = array_at(json, "rules"),
        .searched_key = json_string(json, "find", NULL),
        .changes = cJSON_IsObject(changes) ? changes : NULL,
    };
}

void describe_run(const struct result *result, struct text *out) {
    text_add(out, result->origin ? result->origin : "unnamed scenario");
    if (!result->engine) {
        return;
    }
    text_printf(out, ": engine %s, seed %s, %s run%s", result->engine, result->seed,
                figure_exact(result->runs).text, plural(result->runs));
    if (result->speed > 0 && result->speed != 1) {
        text_printf(out, ", speed %g", result->speed);
    }
    text_add(out, result->partial ? ", partial" : "");
}

const char *strategy_colour(size_t index) {
    /* Okabe and Ito's colour-blind-safe set less black and yellow; Tol's indigo, wine and olive. */
    static const char *const COLOURS[COLOUR_COUNT] = {"#0072B2", "#E69F00", "#009E73",
                                                      "#CC79A7", "#56B4E9", "#D55E00",
                                                      "#332288", "#882255", "#999933"};
    return COLOURS[index % COLOUR_COUNT];
}

struct roster roster_make(const struct result *result, size_t label_columns) {
    const struct lines *names = &result->names;
    struct roster roster = {.count = names->count};
    for (size_t i = 0; i < roster.count; i++) {
        const char *name = lines_at(names, i);
        bool repeated = lines_find(names, name) < i;
        roster.numbered |= repeated || columns_of(name) > label_columns || has_unseen_parts(name);
    }
    for (size_t i = 0; i < roster.count; i++) {
        struct text *label = lines_add(&roster.labels);
        if (roster.numbered) {
            text_printf(label, "#%zu ", i + 1);
        }
        size_t room = label_columns > label->length ? label_columns - label->length : 1;
        add_shortened(label, lines_at(names, i), room);
    }
    return roster;
}
