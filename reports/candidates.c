#include "reports/candidates.h"

#include "common/memory.h"
#include "common/strings.h"

const char *candidate_name(const cJSON *holder, const char *key) {
    return json_string(json_get(holder, key), "name", NULL);
}

const char *family_of(const cJSON *candidate) {
    const cJSON *settings = json_get(candidate, "settings");
    return cJSON_IsString(settings) ? settings->valuestring
                                    : json_string(settings, "extends", row_name(candidate));
}

size_t family_place(const cJSON *tuning, const cJSON *candidate) {
    struct strings families = {0};
    int place = 0;
    const cJSON *other;
    cJSON_ArrayForEach (other, array_at(tuning, "candidates")) {
        place =
            families.count ? index_of(family_of(other), (const char *const *)families.items) : -1;
        if (place < 0) {
            place = (int)families.count;
            strings_add(&families, "%s", family_of(other));
        }
        if (other == candidate) {
            break;
        }
    }
    strings_free(&families);
    return (size_t)place;
}

const cJSON **front_of(const cJSON *tuning) {
    const cJSON *candidates = array_at(tuning, "candidates");
    const cJSON **front =
        (const cJSON **)allocate((size_t)cJSON_GetArraySize(candidates) + 1, sizeof(cJSON *));
    size_t count = 0;
    const cJSON *candidate;
    cJSON_ArrayForEach (candidate, candidates) {
        if (!cJSON_IsTrue(json_get(candidate, "on_front"))) {
            continue;
        }
        double wasted_calls = number_at(candidate, "wasted_calls");
        size_t place = count++;
        for (; place && number_at(front[place - 1], "wasted_calls") > wasted_calls; place--) {
            front[place] = front[place - 1];
        }
        front[place] = candidate;
    }
    return front;
}

size_t count_meeting_rules(const cJSON *tuning) {
    size_t count = 0;
    const cJSON *candidate;
    cJSON_ArrayForEach (candidate, array_at(tuning, "candidates")) {
        count += cJSON_IsTrue(json_get(candidate, "meets")) ? 1 : 0;
    }
    return count;
}
