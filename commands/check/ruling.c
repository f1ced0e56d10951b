#include "commands/check/ruling.h"

#include "commands/check/example_lines.h"

#include <math.h>
#include <string.h>

enum { MOST_ATTEMPTS_SHOWN = 40 };

static const char FIX_FOR_NO_EVIDENCE[] =
    "Nothing was shown to be wrong, nor right. If time ran out, give a longer --timeout. "
    "To do without this check, name it in --allow.";

static cJSON *timeline_of(const struct probe *probe) {
    cJSON *timeline = cJSON_CreateArray();
    for (size_t i = 0; probe && i < probe->observer.count && i < MOST_ATTEMPTS_SHOWN; i++) {
        const struct observation *observation = &probe->observer.observations[i];
        cJSON *entry = cJSON_CreateObject();
        json_put(
            entry, "at_s",
            json_figure(seconds_of(observation->time_us - probe->observer.observations->time_us)));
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

/* What a failure or a warning has in common with others, or NULL. */
static const char *cause_of(const struct check *check, const struct finding *finding) {
    if (finding->verdict < VERDICT_WARN || check->trials[0]->own) {
        return NULL;
    }
    return finding->cause ? finding->cause : check->cause;
}

cJSON *ruling_json(const struct check *check, const struct finding *finding,
                   const struct strings *calls, const struct leniency *leniency) {
    const cJSON *known = json_find(leniency->baseline, "id", check->id);
    int earlier = index_of(json_string(known, "verdict", ""), verdict_names);
    bool undecided = finding->verdict == VERDICT_INCONCLUSIVE;
    bool counts = finding->verdict >= (leniency->strict ? VERDICT_INCONCLUSIVE : VERDICT_FAIL) ||
                  (undecided && earlier == VERDICT_PASS);
    const char *excuse = NULL;
    if (counts && strings_match(&leniency->allowed, check->id)) {
        excuse = "allowed";
    } else if (counts && earlier >= (int)finding->verdict && !has_spread(known, calls)) {
        excuse = "baseline";
    }
    const struct probe *shown = finding->shown;
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "id", check->id);
    cJSON_AddStringToObject(entry, "verdict", verdict_names[finding->verdict]);
    cJSON *names = cJSON_AddArrayToObject(entry, "calls");
    for (size_t i = 0; i < calls->count; i++) {
        cJSON_AddItemToArray(names, cJSON_CreateString(calls->items[i]));
    }
    cJSON_AddStringToObject(entry, "expected", check->expected);
    cJSON_AddStringToObject(entry, "observed", finding->observed.message);
    cJSON_AddStringToObject(entry, "fix", counts && undecided ? FIX_FOR_NO_EVIDENCE : check->fix);
    const char *cause = cause_of(check, finding);
    json_put(entry, "cause", cause ? cJSON_CreateString(cause) : cJSON_CreateNull());
    cJSON_AddBoolToObject(entry, "blocking", counts && !excuse);
    json_put(entry, "excused", excuse ? cJSON_CreateString(excuse) : cJSON_CreateNull());
    json_put(entry, "requests", json_figure(shown ? (double)shown->observer.count : 0));
    json_put(entry, "timeline", timeline_of(shown));
    return entry;
}

void ruling_add_advice(cJSON *entry, const char *user_agent, const char *const *command) {
    const char *cause = json_string(entry, "cause", NULL);
    struct text words = {0};
    text_add(&words, json_string(entry, "fix", ""));
    example_one_line(json_string(entry, "id", ""), cause, user_agent, &words);
    json_put(entry, "fix", cJSON_CreateString(words.data));
    text_clear(&words);
    example_lines(cause, user_agent, command, &words);
    json_put(entry, "example", words.length ? cJSON_CreateString(words.data) : cJSON_CreateNull());
    text_free(&words);
}
