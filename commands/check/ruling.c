/* From a check's rulings to its entry in the result. */
#include "commands/check/example_lines.h"
#include "commands/check/suite.h"
#include "reports/compare/comparison.h"

#include <math.h>

enum { MOST_ATTEMPTS_SHOWN = 40 };

static const char FIX_FOR_NO_EVIDENCE[] =
    "Nothing was shown to be wrong, nor right. If time ran out, give a longer --timeout. "
    "To do without this check, name it in --allow.";

static struct ruling judge_target(const struct suite *suite, const struct check_spec *check,
                                  size_t target) {
    struct ruling gravest = {0};
    const char *label = NULL;
    size_t count = 0;
    for (const struct scene *const *scene = check->scenes; *scene; scene++) {
        struct ruling ruling = judge_aim(suite, check, (struct aim){*scene, target});
        count += ruling.verdict != VERDICT_SKIP;
        if (ruling.verdict > gravest.verdict ||
            (ruling.verdict == gravest.verdict && ruling.verdict <= VERDICT_PASS)) {
            gravest = ruling;
            label = (*scene)->label;
        }
    }
    if (label && check->scenes[1] && gravest.verdict > VERDICT_PASS) {
        error_prefix(&gravest.observed, "%s", label);
    } else if (count > 1 && gravest.verdict == VERDICT_PASS) {
        error_set(&gravest.observed, "%s (one of %zu cases)", gravest.observed.message, count);
    }
    return gravest;
}

/* The gravest ruling over the check's scenes and the kinds of call. If there are several kinds,
 * `calls` gets the names of those that earned it. */
static struct ruling judge_check(const struct suite *suite, const struct check_spec *check,
                                 cJSON *calls) {
    struct ruling gravest = {0};
    size_t count = targets_of(suite, check->scenes[0]);
    for (size_t target = 0; target < count; target++) {
        struct ruling ruling = judge_target(suite, check, target);
        if (!target || ruling.verdict > gravest.verdict) {
            gravest = ruling;
            while (calls->child) {
                cJSON_DeleteItemFromArray(calls, 0);
            }
        }
        if (count > 1 && ruling.verdict == gravest.verdict) {
            cJSON_AddItemToArray(calls, json_text(suite->targets[target]->kind_name));
        }
    }
    int named = cJSON_GetArraySize(calls);
    if (calls->child) {
        error_prefix(&gravest.observed, named > 1 ? "%s (and %d more)" : "%s",
                     calls->child->valuestring, named - 1);
    }
    return gravest;
}

static void add_timeline(const struct probe *probe, cJSON *check) {
    cJSON_AddArrayToObject(check, "timeline");
    for (size_t i = 0; probe && i < probe->observer.count && i < MOST_ATTEMPTS_SHOWN; i++) {
        const struct observation *observation = &probe->observer.observations[i];
        cJSON *entry = json_add_to(check, "timeline");
        int64_t at_us = observation->time_us - probe->observer.observations->time_us;
        json_put(entry, "at_s", json_figure(seconds_of(at_us)));
        json_put(entry, "status",
                 json_figure(observation->status ? (double)observation->status : NAN));
        cJSON_AddStringToObject(entry, "cause", cause_names[observation->cause]);
        json_put(entry, "hint_s",
                 json_figure(observation->hinted ? seconds_of(observation->hint_us) : NAN));
    }
}

bool ruling_write(const struct suite *suite, const struct check_spec *check, cJSON *entry) {
    const struct check_options *options = suite->options;
    cJSON *calls = cJSON_CreateArray();
    struct ruling ruling = judge_check(suite, check, calls);
    const cJSON *known = json_find(json_get(options->baseline, "checks"), "id", check->id);
    int earlier = index_of(json_string(known, "verdict", ""), VERDICT_NAMES);
    bool undecided = ruling.verdict == VERDICT_INCONCLUSIVE;
    bool counts = ruling.verdict >= (options->strict ? VERDICT_INCONCLUSIVE : VERDICT_FAIL) ||
                  (undecided && earlier == VERDICT_PASS);
    const char *excuse = NULL;
    if (counts && strings_match(&options->allowed, check->id)) {
        excuse = "allowed";
    } else if (counts && earlier >= (int)ruling.verdict &&
               !fault_has_spread(json_get(known, "calls"), calls)) {
        excuse = "baseline";
    }
    const struct probe *shown = ruling.shown;
    cJSON_AddStringToObject(entry, "id", check->id);
    cJSON_AddStringToObject(entry, "verdict", VERDICT_NAMES[ruling.verdict]);
    json_put(entry, "calls", calls);
    cJSON_AddStringToObject(entry, "expected", check->expected);
    cJSON_AddStringToObject(entry, "observed", ruling.observed.message);
    const char *fix = counts && undecided ? FIX_FOR_NO_EVIDENCE : check->fix;
    cJSON_AddStringToObject(entry, "fix", fix);
    /* What a failure or a warning has in common with others. */
    const char *cause = ruling.verdict < VERDICT_WARN || check->path ? NULL
                        : ruling.cause                               ? ruling.cause
                                                                     : check->cause;
    json_put(entry, "cause", json_text(cause));
    cJSON_AddBoolToObject(entry, "blocking", counts && !excuse);
    json_put(entry, "excused", json_text(excuse));
    json_put(entry, "requests", json_figure(shown ? (double)shown->observer.count : 0));
    add_timeline(shown, entry);

    /* The rest depends on the program's language and SDK. */
    const char *user_agent = suite->context.normal->user_agent;
    const char *service[] = {options->service, NULL};
    struct text words = {0};
    text_add(&words, fix);
    example_one_line(entry, user_agent, &words);
    json_put(entry, "fix", json_take_text(&words));
    example_lines(cause, user_agent, *service ? service : options->command, &words);
    json_put(entry, "example", words.length ? json_take_text(&words) : cJSON_CreateNull());
    return counts && !excuse;
}
