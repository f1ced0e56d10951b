/* Tests a value against a JSON Schema (json-schema.org, draft 2020-12). It also takes the older
 * forms that SDKs still send: a list in `items`, a flag in `exclusiveMinimum`, and OpenAPI's
 * `nullable`. A keyword that it does not know asks nothing, as the specification says. */
#pragma once

#include "common/json.h"

enum json_type {
    TYPE_OBJECT,
    TYPE_ARRAY,
    TYPE_STRING,
    TYPE_INTEGER,
    TYPE_FRACTION, /* a number that is not whole */
    TYPE_BOOLEAN,
    TYPE_NULL,
    TYPE_COUNT
};

struct validator {
    const cJSON *root;
    int64_t steps; /* that are left; at 0 everything fails, and no answer can be trusted */
    int depth;
    const char *why; /* the last failure: a keyword, or a sentence about one */
};

bool schema_accepts(struct validator *validator, const cJSON *schema, const cJSON *value);

/* Notes why, and returns false. */
bool schema_fails(struct validator *validator, const char *why);

/* json_get, paid for in steps, so that a huge schema cannot hold the server up. */
const cJSON *schema_get(struct validator *validator, const cJSON *object, const char *key);

/* A keyword's number, which Gemini may send as a string. */
double schema_number(struct validator *validator, const cJSON *schema, const char *key,
                     double otherwise);

/* A bit for each json_type that it allows. */
unsigned schema_types(struct validator *validator, const cJSON *schema);

/* What a `$ref` points to, or NULL. */
const cJSON *schema_resolve(struct validator *validator, const cJSON *reference);

/* The schema of an array's item or an object's member, or NULL if it is free. */
const cJSON *schema_of_item(struct validator *validator, const cJSON *schema, int64_t index);
const cJSON *schema_of_member(struct validator *validator, const cJSON *schema, const char *name);

/* Whether an item of `list`, ahead of `end` (NULL for all), equals `value`. */
bool schema_lists(struct validator *validator, const cJSON *list, const cJSON *end,
                  const cJSON *value);
