/* Checked reading of JSON objects into structs, driven by tables of fields. One table gives the
 * parser, the defaults, the messages and the copy of the input with every default filled in. */
#pragma once

#include "common/json.h"

enum { MOST_LIST_ITEMS = 10000 };

enum field_type {
    FIELD_COUNT,    /* int64_t; UNSET without a value */
    FIELD_DURATION, /* int64_t microseconds; UNSET without a value; bounds are in seconds */
    FIELD_NUMBER,   /* double; NaN without a value */
    FIELD_FLAG,     /* bool */
    FIELD_CHOICE,   /* int, an index into `choices`; -1 without a value */
    FIELD_TEXT,     /* const char *, printable; NULL without a value */
    FIELD_JSON,     /* const cJSON *, unchecked; NULL without a value */
    FIELD_OBJECT,   /* a struct of `shape`, in place; all unset without a value */
    FIELD_LIST,     /* struct list of structs of `shape` */
};

struct list {
    void *items;
    size_t count;
};

struct shape;

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    const char *otherwise; /* the default, as JSON */
    double least;
    double most;
    const char *const *choices;
    const struct shape *shape;
    const char *help;
    bool required;      /* it must be given, and not as null */
    bool multiline;     /* a text that is data, not a name, and may hold any character */
    const char *schema; /* what a FIELD_JSON may hold, as a JSON Schema whose `type` is a list */

    /* A default that depends on other keys, to show in the filled copy. It is asked after `check`.
     */
    cJSON *(*implied)(const void *target);

    /* What a report's assumptions say of it, as a template (reports/text/wording.h) over its
     * object. A newline starts an item, and {*} is what the keys inside it say. */
    const char *says;
    const char
        *needs[2]; /* a template that must hold for it to have an effect, and that in words */
};

struct shape {
    const struct field *fields; /* ends in `{0}` */
    size_t size;
    const char *shorthand; /* a lone value stands for an object with this key */

    /* Rules between fields. Its message starts with the key at fault. */
    bool (*check)(void *target, struct error *error);
};

/* The upper bound: of the value, of a duration in seconds, or of a text in bytes. */
double field_most(const struct field *field);

/* The field that a lone value stands for, in a shape that has a shorthand. */
const struct field *shape_shorthand(const struct shape *shape);

/* Reads `json` into the zeroed `target`, and returns the input with its defaults filled in, which
 * owns the strings that `target` points to. On failure, returns NULL and a message that starts
 * with the key's path. Either way, call fields_free. */
cJSON *fields_read(const struct shape *shape, const cJSON *json, void *target, struct error *error);
void fields_free(const struct shape *shape, void *target);

/* Sets the key at a dotted path, making the objects on the way; list items are named by index.
 * Takes over `value`. Returns the key's field, or NULL for an unknown key. */
const struct field *fields_set(const struct shape *shape, cJSON *json, const char *path,
                               cJSON *value, struct error *error);

/* Rewrites a lone value as the object that it stands for. */
void fields_expand(const struct shape *shape, cJSON *parent, cJSON **item);

/* A JSON Schema from tables of fields. It cannot see a shape's `check`, so it lets through what
 * breaks a rule between fields. */
cJSON *schema_document(const struct shape *shape, const char *title);
