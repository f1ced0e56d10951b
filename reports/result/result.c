#include "reports/result/result.h"

#include "common/version.h"

#include <math.h>

const char *const DIRECTION_NAMES[] = {"worse", "undecided", "better", "changed",
                                       "added", "removed",   NULL};

static void decode_change(struct decoder *decoder, const cJSON *json, void *item) {
    (void)decoder;
    int direction = index_of(json_string(json, "change", ""), DIRECTION_NAMES);
    *(struct change *)item = (struct change){
        .name = json_string(json, "name", ""),
        .direction = direction < 0 ? UNCHANGED : (enum direction)direction,
        .point = json_get(json, "values"),
        .figure = json_string(json, "figure", NULL),
        .before = json_get(json, "before"),
        .after = json_get(json, "after"),
    };
}

static struct changes decode_changes(struct decoder *decoder, const cJSON *json) {
    struct changes changes = {cJSON_IsObject(json), is_true_at(json, "regressed")};
    DECODE_LIST(decoder, changes, json, "items", decode_change);
    DECODE_LIST(decoder, changes.notes, json, "notes", decode_string);
    return changes;
}

struct result decode_result(struct decoder *decoder, const cJSON *json) {
    double format = number_at(json, "format");
    REQUIRE(decoder, !isnan(format),
            "not a retrylab result: it has no format number; `retrylab run --json` or `--out DIR` "
            "makes one");
    REQUIRE(decoder, format == RESULT_FORMAT,
            "the result has format %g, and retrylab %s reads only format %d", format,
            RETRYLAB_VERSION, RESULT_FORMAT);
    return (struct result){
        .json = json,
        .command = json_string(json, "command", "run"),
        .origin = json_string(json, "origin", NULL),
        .engine = json_get(json, "engine") ? json_string(json, "engine", "-") : NULL,
        .seed = json_string(json, "seed", "-"),
        .program = json_string(json, "program", NULL),
        .reproduce = json_string(json, "reproduce", NULL),
        .runs = number_at(json, "runs"),
        .speed = number_at(json, "speed"),
        .partial = is_true_at(json, "partial"),
        .trace = json_get(json, "trace"),
        .scenario = json_get(json, "scenario"),
        .has_classes = cJSON_GetArraySize(array_at(json_get(json, "scenario"), "classes")) > 0,
        .rpm = number_at(json, "limits.rpm"),
        .tpm = number_at(json, "limits.tpm"),
        .rules = array_at(json, "rules"),
        .searched_key = json_string(json, "find", NULL),
        .changes = decode_changes(decoder, json_get(json, "changes")),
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
