#include "reports/result/details.h"

#include <string.h>

struct found found_at(const cJSON *json, const char *key) {
    return (struct found){number_at(json, key), .was_sought = json_get(json, key)};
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
        .tier = json_string(json, "tier", "none"),
        .safe_tier = json_string(json, "safe_tier", "none"),
        .own = found_at(json, "value"),
        .safe = found_at(json, "safe_value"),
        .other_windows = array_at(json, "windows"),
        .unbounded = is_true_at(json, "unbounded"),
        .reason = json_string(json, "reason", ""),
        .bound = number_at(json, "bound"),
        .headroom = number_at(json, "headroom"),
        .spread = number_at(json, "spread"),
        .fresh_runs = number_at(json, "fresh_runs"),
        .works_to = number_at(json, "works_to"),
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
        .seeks_greatest = strcmp(json_string(json, "seeks", ""), "greatest") == 0,
        .window = json_string(
            json, "window", json_string(json_get(result->scenario, "server"), "window", "bucket")),
        .windows_differ = strcmp(json_string(json, "window", ""), "mixed") == 0,
        .shown_tier = json_string(json, "shown_tier", NULL),
        .endpoint = json_string(json, "endpoint", NULL),
        .window_given = is_true_at(json, "window_given"),
    };
    REQUIRE(decoder, result->searched_key, "find must be a key");
    require_items(decoder, json, "answers");
    DECODE_LIST(decoder, plan->answers, json, "answers", decode_answer);
    FOR_EACH (answer, plan->answers) {
        text_add(lines_add(&result->names), answer->strategy);
    }
    result->details = plan;
}
