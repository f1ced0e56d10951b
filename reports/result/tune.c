#include "reports/result/tune.h"

#include <string.h>

static void decode_candidate(struct decoder *decoder, const cJSON *json, void *item) {
    REQUIRE(decoder, json_string(json, "name", NULL), "must be an object with a name");
    const char *name = json_string(json, "name", "");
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

static struct winner decode_winner(const cJSON *json) {
    return (struct winner){json_string(json, "name", NULL), json_get(json, "settings"),
                           is_true_at(json, "narrow")};
}

static void decode_library(struct decoder *decoder, const cJSON *json, void *item) {
    (void)decoder;
    *(struct tuned_library *)item = (struct tuned_library){
        .name = json_string(json, "library", "?"),
        .version = json_string(json, "version", NULL),
        .snippet = json_string(json, "snippet", ""),
        .winner = decode_winner(json_get(json, "candidate")),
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
    const cJSON *confirmation = json_get(json, "confirmation");
    struct tuned *tuning = decoder_allocate(decoder, 1, sizeof *tuning);
    *tuning = (struct tuned){
        .winner = decode_winner(json_get(json, "winner")),
        .no_trouble = is_true_at(json, "no_trouble"),
        .overload = number_at(json, "overload"),
        .fresh_runs = number_at(confirmation, "runs"),
        .fresh_seed = json_get(confirmation, "seed"),
        .rejected_count = cJSON_GetArraySize(array_at(confirmation, "rejected")),
    };
    require_items(decoder, json, "candidates");
    DECODE_LIST(decoder, tuning->candidates, json, "candidates", decode_candidate);
    DECODE_LIST(decoder, tuning->libraries, json, "libraries", decode_library);
    decode_rows(decoder, json, &result->rows, &result->expectations);
    number_families((struct tuned_candidate *)tuning->candidates.items, tuning->candidates.count);
    sort_front(decoder, tuning);
    FOR_EACH (candidate, tuning->candidates) {
        tuning->meeting_count += candidate->meets;
        tuning->has_cost |= candidate->cost >= 0;
    }
    result->details = tuning;
}
