#include "commands/check/selection.h"

#include "commands/check/judges.h"
#include "common/memory.h"
#include "sim/scenario/overrides.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool describe_own(struct own_check *own, bool has_jobs, struct error *error) {
    const struct scenario *scenario = &own->scenario;
    if (!scenario->name || strpbrk(scenario->name, ",*?[\\") || !scenario->rule_count) {
        return fail(error, "a check needs `expect` rules, and a `name` without , * ? [ or \\");
    }
    if (scenario->endpoints.count) {
        return fail(error, "endpoints: a check gives the program one address, so it needs one "
                           "`server`; to test failover, run the program against `retrylab serve`");
    }
    for (size_t i = 0; i < scenario->rule_count; i++) {
        text_printf(&own->expected, "%s%s", i ? ", " : "", scenario->rules[i].text);
    }
    own->trial = (struct trial){.own = scenario,
                                .calls = has_jobs ? scenario->workload.jobs : 0,
                                .slow = true,
                                .real_only = scenario->server.hint_form == HINT_DATE};
    own->check = (struct check){scenario->name, own->expected.data,
                                scenario->description ? scenario->description : "", judge_own,
                                .trials = {&own->trial}};
    return true;
}

/* It takes the place of a built-in check of its name, so that a new one breaks nobody's file. */
static bool place_own(struct selection *selection, const struct check *own, struct error *error) {
    size_t i = 0;
    while (i < selection->count && strcmp(selection->checks[i]->id, own->id) != 0) {
        i++;
    }
    if (i < selection->count && (i == 0 || selection->checks[i]->trials[0]->own)) {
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
    own->path = path;
    bool valid = scenario_read(json, &own->scenario, error) &&
                 describe_own(own, cJSON_IsNumber(json_at(json, "workload.jobs")), error) &&
                 place_own(selection, &own->check, error);
    cJSON_Delete(json);
    return valid || fail_at(error, "%s", path);
}

bool selection_load(struct selection *selection, const char *const *paths, struct error *error) {
    for (const struct check *check = built_in_checks; check->id; check++) {
        selection->checks[selection->count++] = check;
    }
    for (; *paths; paths++) {
        if (!add_own(selection, *paths, error)) {
            return false;
        }
    }
    return true;
}

bool selection_knows(const struct selection *selection, const struct strings *patterns,
                     struct error *error) {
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
            return false;
        }
    }
    return true;
}

void selection_narrow(struct selection *selection, const struct strings *patterns) {
    size_t kept = 1;
    for (size_t i = 1; i < selection->count; i++) {
        if (!patterns->count || strings_match(patterns, selection->checks[i]->id)) {
            selection->checks[kept++] = selection->checks[i];
        }
    }
    selection->checks[selection->count = kept] = NULL;
}

const char *selection_path_of(const struct selection *selection, const struct check *check) {
    for (size_t i = 0; i < selection->own_count; i++) {
        if (check == &selection->own[i]->check) {
            return selection->own[i]->path;
        }
    }
    return NULL;
}

void selection_free(struct selection *selection) {
    for (size_t i = 0; i < selection->own_count; i++) {
        scenario_free(&selection->own[i]->scenario);
        text_free(&selection->own[i]->expected);
        free(selection->own[i]);
    }
}
