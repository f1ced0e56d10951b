#include "common/fields.h"

#include "common/memory.h"
#include "common/times.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 40 };

static const struct field *find_field(const struct shape *shape, const char *name,
                                      struct error *error) {
    const char *names[MOST_FIELDS + 1] = {0};
    for (size_t i = 0; shape->fields[i].name; i++) {
        if (strcmp(shape->fields[i].name, name) == 0) {
            return &shape->fields[i];
        }
        names[i] = shape->fields[i].name;
    }
    error_set(error, "%.80s: unknown key", name);
    error_suggest(error, name, names);
    return NULL;
}

const struct field *shape_shorthand(const struct shape *shape) {
    return find_field(shape, shape->shorthand, &(struct error){0});
}

double field_most(const struct field *field) {
    if (field->most > 0) {
        return field->most;
    }
    return field->type == FIELD_TEXT ? PATH_MAX : seconds_of(LONGEST_US);
}

static cJSON *add_found(const cJSON *value, struct error *error) {
    char *printed = cJSON_PrintUnformatted(value);
    bool overflowed = cJSON_IsNumber(value) && !isfinite(value->valuedouble);
    error_set(error, ": expected %s, not %s", error->message,
              overflowed             ? "a number that large"
              : strlen(printed) > 80 ? "a value that long"
                                     : printed);
    cJSON_free(printed);
    return NULL;
}

/* Takes what was expected as printf would, and gives NULL. */
#define wrong(value, error, ...) (error_set(error, __VA_ARGS__), add_found(value, error))

static cJSON *read_number(const struct field *field, const cJSON *value, void *place,
                          struct error *error) {
    bool whole = field->type == FIELD_COUNT;
    double number = cJSON_GetNumberValue(value);
    if (!(number >= field->least && number <= field->most) || (whole && number != floor(number))) {
        return wrong(value, error, "a %snumber from %.15g to %.15g", whole ? "whole " : "",
                     field->least, field->most);
    }
    if (whole) {
        *(int64_t *)place = (int64_t)number;
    } else {
        *(double *)place = number;
    }
    return cJSON_CreateNumber(number);
}

static cJSON *read_duration(const struct field *field, const cJSON *value, int64_t *duration_us,
                            struct error *error) {
    double most_s = field_most(field);
    double seconds = cJSON_GetNumberValue(value);
    if (cJSON_IsString(value) && duration_parse(value->valuestring, duration_us)) {
        seconds = seconds_of(*duration_us);
    }
    if (!(seconds >= field->least && seconds <= most_s)) {
        return wrong(value, error,
                     "a duration such as 2, \"250ms\" or \"1m30s\", from %g to %.15g seconds",
                     field->least, most_s);
    }
    *duration_us = llround(seconds * 1e6);
    return cJSON_CreateNumber(seconds_of(*duration_us));
}

static cJSON *read_choice(const struct field *field, const cJSON *value, int *index,
                          struct error *error) {
    /* A status reads the same with or without quotes. */
    char *printed = cJSON_PrintUnformatted(value);
    const char *name = cJSON_IsString(value) ? value->valuestring : printed;
    *index = index_of(name, field->choices);
    if (*index < 0) {
        error_set(error, ": unknown value \"%.80s\"", name);
        bool is_status = strlen(name) == 3 && strspn(name, "0123456789") == 3;
        if (is_status && index_of("503", field->choices) >= 0) {
            error_set(error, "%s; for any status, write {\"status\": %s}", error->message, name);
        } else {
            error_suggest(error, name, field->choices);
        }
    }
    cJSON_free(printed);
    return *index < 0 ? NULL : cJSON_CreateString(field->choices[*index]);
}

static cJSON *read_text(const struct field *field, const cJSON *value, const char **text,
                        struct error *error) {
    const char *string = cJSON_GetStringValue(value);
    double most_bytes = field_most(field);
    if (!string || !*string || !(field->multiline || is_printable(string)) ||
        (double)strlen(string) > most_bytes) {
        return wrong(value, error, "printable text of 1 to %g bytes", most_bytes);
    }
    cJSON *copy = cJSON_CreateString(string);
    *text = copy->valuestring;
    return copy;
}

static cJSON *read_object(const struct shape *shape, const cJSON *value, void *target,
                          struct error *error) {
    if (cJSON_IsObject(value)) {
        cJSON *filled = fields_read(shape, value, target, error);
        if (!filled) {
            error_set(error, ".%s", error->message);
        }
        return filled;
    }
    if (!shape->shorthand) {
        return wrong(value, error, "an object in { }");
    }
    cJSON *expanded = cJSON_CreateObject();
    cJSON_AddItemToObject(expanded, shape->shorthand, cJSON_Duplicate(value, true));
    cJSON *filled = fields_read(shape, expanded, target, error);
    cJSON_Delete(expanded);
    if (!filled) {
        error_set(error, "%s", error->message + strcspn(error->message, ":"));
        return NULL;
    }
    cJSON *lone = cJSON_DetachItemFromObjectCaseSensitive(filled, shape->shorthand);
    cJSON_Delete(filled);
    return lone;
}

static cJSON *read_list(const struct shape *shape, const cJSON *value, struct list *list,
                        struct error *error) {
    if (!cJSON_IsArray(value) || cJSON_GetArraySize(value) > MOST_LIST_ITEMS) {
        return wrong(value, error, "a list in [ ] of at most %d items", MOST_LIST_ITEMS);
    }
    list->items = allocate((size_t)cJSON_GetArraySize(value), shape->size);
    cJSON *filled = cJSON_CreateArray();
    JSON_EACH (item, value) {
        void *target = (char *)list->items + list->count++ * shape->size;
        if (!cJSON_AddItemToArray(filled, read_object(shape, item, target, error))) {
            error_set(error, ".%zu%s", list->count - 1, error->message);
            cJSON_Delete(filled);
            return NULL;
        }
    }
    return filled;
}

static void unset(const struct field *field, void *place) {
    if (field->type == FIELD_COUNT || field->type == FIELD_DURATION) {
        *(int64_t *)place = UNSET;
    } else if (field->type == FIELD_NUMBER) {
        *(double *)place = NAN;
    } else if (field->type == FIELD_CHOICE) {
        *(int *)place = -1;
    } else if (field->type == FIELD_OBJECT) {
        for (const struct field *inner = field->shape->fields; inner->name; inner++) {
            unset(inner, (char *)place + inner->offset);
        }
    }
}

/* Messages start with the rest of the path: ".inner: ..." or ": ...". */
static cJSON *read_value(const struct field *field, const cJSON *value, void *place,
                         struct error *error) {
    cJSON *copy;
    switch (field->type) {
    case FIELD_COUNT:
    case FIELD_NUMBER:
        return read_number(field, value, place, error);
    case FIELD_DURATION:
        return read_duration(field, value, place, error);
    case FIELD_FLAG:
        *(bool *)place = cJSON_IsTrue(value);
        return cJSON_IsBool(value) ? cJSON_Duplicate(value, false)
                                   : wrong(value, error, "true or false");
    case FIELD_CHOICE:
        return read_choice(field, value, place, error);
    case FIELD_TEXT:
        return read_text(field, value, place, error);
    case FIELD_OBJECT:
        return read_object(field->shape, value, place, error);
    case FIELD_LIST:
        return read_list(field->shape, value, place, error);
    default:
        copy = cJSON_Duplicate(value, true);
        *(const cJSON **)place = copy;
        return copy;
    }
}

static cJSON *read_field(const struct field *field, const cJSON *value, void *target,
                         struct error *error) {
    void *place = (char *)target + field->offset;
    bool given = value && !cJSON_IsNull(value);
    if (!given && !field->otherwise) {
        unset(field, place);
        return cJSON_CreateNull();
    }
    cJSON *fallback = given ? NULL : cJSON_Parse(field->otherwise);
    cJSON *filled = read_value(field, given ? value : fallback, place, error);
    cJSON_Delete(fallback);
    if (!filled) {
        error_set(error, "%s%s", field->name, error->message);
    }
    return filled;
}

static bool check_keys(const struct shape *shape, const cJSON *json, struct error *error) {
    if (!cJSON_IsObject(json)) {
        return fail(error, "expected an object in { }");
    }
    JSON_EACH (item, json) {
        if (!find_field(shape, item->string, error)) {
            return false;
        }
        if (json_get(json, item->string) != item) {
            return fail(error, "%s: the key is given twice", item->string);
        }
    }
    return true;
}

cJSON *fields_read(const struct shape *shape, const cJSON *json, void *target,
                   struct error *error) {
    cJSON *filled = cJSON_CreateObject();
    bool valid = check_keys(shape, json, error);
    for (const struct field *field = shape->fields; valid && field->name; field++) {
        cJSON *value = read_field(field, json_get(json, field->name), target, error);
        valid = cJSON_AddItemToObject(filled, field->name, value);
    }
    for (const struct field *field = shape->fields; valid && field->name; field++) {
        valid = !field->required || !cJSON_IsNull(json_get(filled, field->name)) ||
                fail(error, "%s: missing", field->name);
    }
    if (!valid || (shape->check && !shape->check(target, error))) {
        cJSON_Delete(filled);
        return NULL;
    }
    for (const struct field *field = shape->fields; field->name; field++) {
        if (field->implied && cJSON_IsNull(json_get(filled, field->name))) {
            json_put(filled, field->name, field->implied(target));
        }
    }
    return filled;
}

void fields_free(const struct shape *shape, void *target) {
    for (const struct field *field = shape->fields; field->name; field++) {
        void *place = (char *)target + field->offset;
        if (field->type == FIELD_OBJECT) {
            fields_free(field->shape, place);
        } else if (field->type == FIELD_LIST) {
            struct list *list = place;
            for (size_t i = 0; i < list->count; i++) {
                fields_free(field->shape, (char *)list->items + i * field->shape->size);
            }
            free(list->items);
            *list = (struct list){0};
        }
    }
}

void fields_expand(const struct shape *shape, cJSON *parent, cJSON **item) {
    if (cJSON_IsObject(*item) || (!shape->shorthand && !cJSON_IsNull(*item))) {
        return;
    }
    cJSON *object = cJSON_CreateObject();
    if (!cJSON_IsNull(*item)) {
        cJSON_AddItemToObject(object, shape->shorthand, cJSON_Duplicate(*item, true));
    }
    object->string = (*item)->string;
    (*item)->string = NULL;
    cJSON_ReplaceItemViaPointer(parent, *item, object);
    *item = object;
}

/* The list item that `*path` starts with, by name or index; one past the end is a new item. */
static cJSON *enter_list(cJSON *list, const char **path, struct error *error) {
    cJSON *item;
    cJSON_ArrayForEach (item, list) {
        const char *name = json_string(item, "name", NULL);
        if (name && starts_with(*path, name) && (*path)[strlen(name)] == '.') {
            *path += strlen(name) + 1;
            return item;
        }
    }
    char *end;
    long index = strtol(*path, &end, 10);
    int size = cJSON_GetArraySize(list);
    if (!cJSON_IsArray(list) || end == *path || *end != '.' || index < 0 || index > size) {
        error_set(error, "%.80s: expected an item's name or an index from 0 to %d, a dot and a key",
                  *path, size);
        return NULL;
    }
    if (index == size) {
        cJSON_AddItemToArray(list, cJSON_CreateObject());
    }
    *path = end + 1;
    return cJSON_GetArrayItem(list, (int)index);
}

const struct field *fields_set(const struct shape *shape, cJSON *json, const char *path,
                               cJSON *value, struct error *error) {
    for (const char *rest = path; json;) {
        char name[96];
        size_t length = strcspn(rest, ".");
        snprintf(name, sizeof name, "%.*s", (int)length, rest);
        const struct field *field = find_field(shape, name, error);
        if (field && (!cJSON_IsObject(json) || (rest[length] && !field->shape))) {
            error_set(error, "%.80s: there is no such key", rest);
            field = NULL;
        }
        if (!field) {
            error_set(error, "%.*s%s", (int)(rest - path), path, error->message);
            break;
        }
        if (!rest[length]) {
            json_put(json, name, value);
            return field;
        }
        rest += length + 1;
        if (!json_get(json, name) || cJSON_IsNull(json_get(json, name))) {
            const char *empty = field->type == FIELD_LIST ? "[]" : "{}";
            json_put(json, name, cJSON_Parse(empty));
        }
        cJSON *parent = json;
        json = json_get(parent, name);
        if (field->type == FIELD_LIST) {
            parent = json;
            json = enter_list(parent, &rest, error);
        }
        shape = field->shape;
        if (json) {
            fields_expand(shape, parent, &json);
        }
    }
    cJSON_Delete(value);
    return NULL;
}
