/* The tools that turn JSON into structs. Decoding always runs to the end, with NaN or an empty list
 * for what is missing, and notes the first flaw that it meets. So one pass both validates a file
 * and reads a result of our own, which is shown even if an interruption left it incomplete. */
#pragma once

#include "common/json.h"

#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type const *items;                                                                         \
        size_t count;                                                                              \
    }

#define FOR_EACH(item, list)                                                                       \
    for (__typeof__ (&*(list).items)(item) = (list).items;                                         \
         (item) && (item) < (list).items + (list).count; (item)++)

/* Start from `{0}`. It owns the structs that it makes, whose strings point into the JSON. */
struct decoder {
    bool is_flawed;
    struct error flaw;
    void **allocations;
    size_t count;
    size_t capacity;
};

void *decoder_allocate(struct decoder *decoder, size_t count, size_t size);
void decoder_free(struct decoder *decoder);

/* Notes a flaw unless `holds`. */
#define REQUIRE(decoder, holds, ...)                                                               \
    ((holds) || (decoder)->is_flawed                                                               \
         ? (void)0                                                                                 \
         : ((decoder)->is_flawed = true, error_set(&(decoder)->flaw, __VA_ARGS__)))

typedef void decode_item(struct decoder *decoder, const cJSON *json, void *item);
decode_item decode_number; /* into a double */

/* Fills `list` from the array under `key`, if any. A flaw gets its place: "points[2]". */
#define DECODE_LIST(decoder, list, json, key, decode)                                              \
    ((list).items = decode_list(decoder, json, key, decode, sizeof *(list).items, &(list).count))
const void *decode_list(struct decoder *decoder, const cJSON *json, const char *key,
                        decode_item *decode, size_t item_size, size_t *count);

/* Each notes a flaw: unless the key holds a list or nothing; a list with an item; a string. */
void require_list(struct decoder *decoder, const cJSON *json, const char *key);
void require_items(struct decoder *decoder, const cJSON *json, const char *key);
const char *require_string(struct decoder *decoder, const cJSON *json, const char *key);

bool is_absent(const cJSON *value); /* missing or null */
bool is_true_at(const cJSON *object, const char *path);

/* NaN for what is null or missing. `path` may have dots. */
double number_at(const cJSON *object, const char *path);

/* "" unless it is a string. */
const char *string_of(const cJSON *value);

/* NULL unless the key holds an array. */
const cJSON *array_at(const cJSON *object, const char *key);
