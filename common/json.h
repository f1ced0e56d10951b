/* cJSON with its traps closed: strict parsing, case-sensitive keys, NaN for null. */
#pragma once

#include "common/error.h"
#include "common/text.h"

#include <cjson/cJSON.h>

/* `text[length]` must be NUL. On failure the message starts with the line. */
cJSON *json_parse(const char *text, size_t length, struct error *error);
cJSON *json_read_file(const char *path, size_t most_bytes, struct error *error);

/* Each takes a NULL object, and gives NULL, NaN or `otherwise` for a missing or mistyped key. */
cJSON *json_get(const cJSON *object, const char *key);
double json_number(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *otherwise);
/* Whether the key holds that string. */
bool json_is(const cJSON *object, const char *key, const char *value);

/* The first item whose `key` holds that string, or NULL. */
const cJSON *json_find(const cJSON *list, const char *key, const char *value);

/* A loop over the items of a list or an object, which may be NULL. It declares `item`. */
#define JSON_EACH(item, list)                                                                      \
    for (const cJSON *(item) = cJSON_GetArrayItem(list, 0); (item); (item) = (item)->next)

/* Follows dots: "latency_s.p99". */
cJSON *json_at(const cJSON *object, const char *path);

/* Adds or replaces a key, and takes over `value`. */
void json_put(cJSON *object, const char *key, cJSON *value);

/* These add `item`, or an empty object, to the list under that key, which they make if need be. */
cJSON *json_append(cJSON *object, const char *key, cJSON *item);
cJSON *json_add_to(cJSON *object, const char *key);

/* A measured figure: null for NaN, and 12 digits, so that sums leave no rounding dust. */
cJSON *json_figure(double value);

/* A string, or null for NULL. */
cJSON *json_text(const char *string);
cJSON *json_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A string of the text, which it frees. */
cJSON *json_take_text(struct text *text);

/* 64 bits as a string of digits, since a JSON number holds only 53. */
cJSON *json_seed(uint64_t seed);

/* Adds the indented document and a newline. */
void json_print(struct text *out, const cJSON *document);
