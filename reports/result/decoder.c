#include "reports/result/decoder.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

void *decoder_allocate(struct decoder *decoder, size_t count, size_t size) {
    decoder->allocations = (void **)grow_array((void *)decoder->allocations, &decoder->capacity,
                                               decoder->count + 1, sizeof(void *));
    return decoder->allocations[decoder->count++] = allocate(count, size);
}

void decoder_free(struct decoder *decoder) {
    for (size_t i = 0; i < decoder->count; i++) {
        free(decoder->allocations[i]);
    }
    free((void *)decoder->allocations);
}

void decode_number(struct decoder *decoder, const cJSON *json, void *item) {
    (void)decoder;
    *(double *)item = cJSON_GetNumberValue(json);
}

const char *string_of(const cJSON *value) {
    return cJSON_IsString(value) ? value->valuestring : "";
}

const void *decode_list(struct decoder *decoder, const cJSON *json, const char *key,
                        decode_item *decode, size_t item_size, size_t *count) {
    const cJSON *array = array_at(json, key);
    require_list(decoder, json, key);
    *count = (size_t)cJSON_GetArraySize(array);
    char *items = *count ? decoder_allocate(decoder, *count, item_size) : NULL;
    const cJSON *item = cJSON_GetArrayItem(array, 0);
    for (size_t i = 0; i < *count; i++, item = item->next) {
        bool was_flawed = decoder->is_flawed;
        decode(decoder, item, items + i * item_size);
        if (decoder->is_flawed && !was_flawed) {
            error_prefix(&decoder->flaw, "%s[%zu]", key, i);
        }
    }
    return items;
}

void require_list(struct decoder *decoder, const cJSON *json, const char *key) {
    REQUIRE(decoder, array_at(json, key) || is_absent(json_get(json, key)), "%s must be a list",
            key);
}

const char *require_string(struct decoder *decoder, const cJSON *json, const char *key) {
    REQUIRE(decoder, json_string(json, key, NULL), "must be an object with a %s", key);
    return json_string(json, key, "");
}

void require_items(struct decoder *decoder, const cJSON *json, const char *key) {
    REQUIRE(decoder, cJSON_GetArrayItem(array_at(json, key), 0),
            "%s must be a list with at least one row", key);
}

bool is_absent(const cJSON *value) {
    return !value || cJSON_IsNull(value);
}

bool is_true_at(const cJSON *object, const char *path) {
    return cJSON_IsTrue(json_at(object, path));
}

double number_at(const cJSON *object, const char *path) {
    double number = cJSON_GetNumberValue(json_at(object, path));
    return isfinite(number) ? number : NAN;
}

const cJSON *array_at(const cJSON *object, const char *key) {
    const cJSON *array = json_get(object, key);
    return cJSON_IsArray(array) ? array : NULL;
}
