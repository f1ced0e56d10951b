#include "reports/result/details.h"

#include <string.h>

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
    decode_rows(decoder, json, &result->rows, &result->expectations);
    number_families((struct tuned_candidate *)tuning->candidates.items, tuning->candidates.count);
    sort_front(decoder, tuning);
    FOR_EACH (candidate, tuning->candidates) {
        tuning->meeting_count += candidate->meets;
        tuning->has_cost |= candidate->cost >= 0;
    }
    result->details = tuning;
}
