#include "reports/result/details.h"

#include <string.h>

static void decode_check(struct decoder *decoder, const cJSON *json, void *item) {
    int verdict = index_of(json_string(json, "verdict", ""), VERDICT_NAMES);
    REQUIRE(decoder, json_string(json, "id", NULL) && verdict >= 0,
            "must have an id, and a verdict of pass, warn, fail, inconclusive or skip");
    struct check_result *check = item;
    *check = (struct check_result){
        .id = json_string(json, "id", ""),
        .json = json,
        .verdict = verdict < 0 ? VERDICT_INCONCLUSIVE : (enum verdict)verdict,
        .blocking = is_true_at(json, "blocking"),
        .excused = json_string(json, "excused", NULL),
        .observed = json_string(json, "observed", ""),
        .cause = json_string(json, "cause", NULL),
        .first_request = cJSON_GetArrayItem(array_at(json, "timeline"), 0),
    };
    check->is_finding = verdict == VERDICT_FAIL || verdict == VERDICT_WARN || check->blocking;
    require_list(decoder, json, "timeline");
}

void decode_checks(struct decoder *decoder, struct result *result) {
    struct checks *checks = decoder_allocate(decoder, 1, sizeof *checks);
    require_items(decoder, result->json, "checks");
    DECODE_LIST(decoder, *checks, result->json, "checks", decode_check);
    checks->strict = is_true_at(result->json, "strict");
    result->details = checks;
}

static void decode_axis(struct decoder *decoder, const cJSON *json, void *item) {
    struct swept_axis *axis = item;
    *axis = (struct swept_axis){json_string(json, "key", ""), array_at(json, "values"),
                                .numeric = true};
    JSON_EACH (value, axis->values) {
        axis->count++;
        axis->numeric &= cJSON_IsNumber(value);
    }
    REQUIRE(decoder, json_string(json, "key", NULL) && axis->count,
            "must have a key and a list of values");
}

static void decode_point(struct decoder *decoder, const cJSON *json, void *item) {
    struct point *point = item;
    *point = (struct point){json, number_at(json, "index"), json_get(json, "values")};
    REQUIRE(decoder, point->index >= 0 && cJSON_IsObject(point->values),
            "must have an index and values");
    require_items(decoder, json, "strategies");
    decode_rows(decoder, json, &point->rows);
}

void decode_sweep(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    struct swept *sweep = decoder_allocate(decoder, 1, sizeof *sweep);
    sweep->grid_size = 1;
    require_items(decoder, json, "vary");
    DECODE_LIST(decoder, sweep->axes, json, "vary", decode_axis);
    REQUIRE(decoder, array_at(json, "points"), "points must be a list");
    DECODE_LIST(decoder, sweep->points, json, "points", decode_point);
    require_list(decoder, json, "knees");
    sweep->knees = array_at(json, "knees");
    FOR_EACH (axis, sweep->axes) {
        sweep->grid_size *= (double)axis->count;
    }
    FOR_EACH (point, sweep->points) {
        FOR_EACH (row, point->rows) {
            if (point == sweep->points.items) {
                strings_add(&result->names, "%s", row->name);
            }
            sweep->has_cost |= row->mean[FIGURE_COST] >= 0;
        }
    }
    result->details = sweep;
}

const cJSON *point_value(const struct point *point, const struct swept_axis *axis) {
    return json_get(point->values, axis->key);
}

size_t axis_place(const struct swept_axis *axis, const struct point *point) {
    size_t place = 0;
    JSON_EACH (value, axis->values) {
        if (cJSON_Compare(value, point_value(point, axis), true)) {
            break;
        }
        place++;
    }
    return place;
}

enum rules_outcome point_rules(const struct point *point, size_t index) {
    enum rules_outcome outcome = RULES_ABSENT;
    FOR_EACH (expectation, point->rows.expectations) {
        if (strcmp(row_named(point->rows, expectation->strategy)->arm,
                   row_at(point->rows, index)->arm) == 0) {
            if (!expectation->passed) {
                return RULES_UNMET;
            }
            outcome = RULES_MET;
        }
    }
    return outcome;
}

static struct found decode_found(const cJSON *json, const char *key, const char *tier_key) {
    return (struct found){number_at(json, key), json_get(json, key),
                          json_string(json, tier_key, "none")};
}

static void decode_tried(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct tried_value *)item = (struct tried_value){
        number_at(json, "value"), is_true_at(json, "passed"), decode_summary(decoder, json)};
}

static void decode_answer(struct decoder *decoder, const cJSON *json, void *item) {
    struct answer *answer = item;
    *answer = (struct answer){
        .strategy = json_string(json, "strategy", ""),
        .json = json,
        .own = decode_found(json, "value", "tier"),
        .safe = decode_found(json, "safe_value", "safe_tier"),
        .other_windows = array_at(json, "windows"),
        .unbounded = is_true_at(json, "unbounded"),
        .reason = json_string(json, "reason", ""),
        .bound = number_at(json, "bound"),
        .headroom = number_at(json, "headroom"),
    };
    REQUIRE(decoder,
            json_string(json, "strategy", NULL) &&
                (answer->own.value >= 0 || is_absent(json_get(json, "value"))),
            "must have a strategy, and a value that is null or a number, 0 or more");
    DECODE_LIST(decoder, answer->rows, json, "rows", decode_row);
    require_list(decoder, json, "windows");
    require_list(decoder, json, "binds");
    require_list(decoder, json, "tiers");
    DECODE_LIST(decoder, answer->tried, json, "tried", decode_tried);
}

void decode_plan(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    struct plan *plan = decoder_allocate(decoder, 1, sizeof *plan);
    *plan = (struct plan){
        .key = json_string(json, "find", ""),
        .seeks_greatest = json_is(json, "seeks", "greatest"),
        .window = json_string(
            json, "window", json_string(json_get(result->scenario, "server"), "window", "bucket")),
        .windows_differ = json_is(json, "window", "mixed"),
        .shown_tier = json_string(json, "shown_tier", NULL),
        .window_given = is_true_at(json, "window_given"),
    };
    JSON_EACH (text, result->rules) {
        struct rule rule;
        if (cJSON_IsString(text) && rule_parse(text->valuestring, &rule, &(struct error){0})) {
            plan->ruled[rule.figure] = true;
            plan->bounds_time |= figure_is_latency(rule.figure) || rule.figure == FIGURE_MAKESPAN;
        }
    }
    REQUIRE(decoder, result->searched_key, "find must be a key");
    require_items(decoder, json, "answers");
    DECODE_LIST(decoder, plan->answers, json, "answers", decode_answer);
    FOR_EACH (answer, plan->answers) {
        strings_add(&result->names, "%s", answer->strategy);
    }
    result->details = plan;
}

static void decode_candidate(struct decoder *decoder, const cJSON *json, void *item) {
    const char *name = require_string(decoder, json, "name");
    const cJSON *settings = json_get(json, "settings");
    *(struct tuned_candidate *)item = (struct tuned_candidate){
        .name = name,
        .family = cJSON_IsString(settings) ? settings->valuestring
                                           : json_string(settings, "extends", name),
        .figures = decode_summary(decoder, json),
        .cost = number_at(json, figure_specs[FIGURE_COST].path),
        .meets = is_true_at(json, "meets"),
        .on_front = is_true_at(json, "on_front"),
    };
}

static void number_families(struct tuned_candidate *candidates, size_t count) {
    size_t families = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (strcmp(candidates[first].family, candidates[i].family) != 0) {
            first++;
        }
        candidates[i].family_place = first < i ? candidates[first].family_place : families++;
    }
}

/* An insertion sort, which keeps equals in their order. */
static void sort_front(struct decoder *decoder, struct tuned *tuning) {
    struct tuned_candidate *front =
        decoder_allocate(decoder, tuning->candidates.count, sizeof *front);
    FOR_EACH (candidate, tuning->candidates) {
        if (candidate->on_front) {
            size_t place = tuning->front.count++;
            for (; place && front[place - 1].figures.wasted_calls > candidate->figures.wasted_calls;
                 place--) {
                front[place] = front[place - 1];
            }
            front[place] = *candidate;
        }
    }
    tuning->front.items = front;
}

void decode_tuning(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    struct tuned *tuning = decoder_allocate(decoder, 1, sizeof *tuning);
    tuning->winner = json_string(json_get(json, "winner"), "name", NULL);
    require_items(decoder, json, "candidates");
    DECODE_LIST(decoder, tuning->candidates, json, "candidates", decode_candidate);
    require_list(decoder, json, "libraries");
    decode_rows(decoder, json, &result->rows);
    number_families((struct tuned_candidate *)tuning->candidates.items, tuning->candidates.count);
    sort_front(decoder, tuning);
    FOR_EACH (candidate, tuning->candidates) {
        tuning->meeting_count += candidate->meets;
        tuning->has_cost |= candidate->cost >= 0;
    }
    result->details = tuning;
}

const char *const LOG_SERIES_KEYS[] = {"jobs", "retries", "refused", "failed", "reproduced"};

static void decode_rival(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct log_item *)item = (struct log_item){require_string(decoder, json, "key"), json};
}

static void decode_limit(struct decoder *decoder, const cJSON *json, void *item) {
    decode_rival(decoder, json, item);
    DECODE_LIST(decoder, ((struct log_item *)item)->rivals, json, "rivals", decode_rival);
}

static void decode_cause(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct log_item *)item = (struct log_item){require_string(decoder, json, "sentence"), json};
}

static void decode_cure(struct decoder *decoder, const cJSON *json, void *item) {
    *(struct log_item *)item = (struct log_item){require_string(decoder, json, "change"), json};
}

void decode_explained_log(struct decoder *decoder, struct result *result) {
    const cJSON *json = result->json;
    const cJSON *timeline = json_at(json, "happened.timeline");
    struct explained_log *log = decoder_allocate(decoder, 1, sizeof *log);
    REQUIRE(decoder, cJSON_IsObject(json_get(json, "happened")), "happened must be an object");
    log->bin_s = number_at(timeline, "bin_s");
    for (size_t i = 0; i < LOG_SERIES; i++) {
        DECODE_LIST(decoder, log->series[i], timeline, LOG_SERIES_KEYS[i], decode_number);
    }
    require_list(decoder, json, "notes");
    DECODE_LIST(decoder, log->limits, json, "limits", decode_limit);
    DECODE_LIST(decoder, log->causes, json, "causes", decode_cause);
    DECODE_LIST(decoder, log->cures, json, "cures", decode_cure);
    result->details = log;
}
