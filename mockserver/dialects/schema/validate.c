#include "mockserver/dialects/schema/validate.h"

#include "mockserver/dialects/schema/pattern.h"
#include "mockserver/dialects/tokens.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_NESTED_SCHEMAS = 200, BYTES_A_STEP = 16 };

bool schema_fails(struct validator *validator, const char *why) {
    validator->why = why;
    return false;
}

static bool spend(struct validator *validator, const char *text) {
    validator->steps -=
        1 + (text && validator->steps > 0 ? (int64_t)strlen(text) / BYTES_A_STEP : 0);
    return validator->steps > 0;
}

const cJSON *schema_get(struct validator *validator, const cJSON *object, const char *key) {
    for (const cJSON *member = cJSON_IsObject(object) ? object->child : NULL;
         member && spend(validator, key); member = member->next) {
        if (strcmp(member->string, key) == 0) {
            return member;
        }
    }
    return NULL;
}

double schema_number(struct validator *validator, const cJSON *schema, const char *key,
                     double otherwise) {
    const cJSON *item = schema_get(validator, schema, key);
    if (cJSON_IsString(item) && spend(validator, item->valuestring)) {
        return strtod(item->valuestring, NULL);
    }
    return cJSON_IsNumber(item) ? item->valuedouble : otherwise;
}

static unsigned types_named(const cJSON *name) {
    static const char *const names[] = {"object", "array",   "string", "integer",
                                        "number", "boolean", "null"};
    for (unsigned type = 0; cJSON_IsString(name) && type < TYPE_COUNT; type++) {
        if (strcasecmp(name->valuestring, names[type]) == 0) {
            return 1U << type | (type == TYPE_FRACTION ? 1U << TYPE_INTEGER : 0);
        }
    }
    return 0;
}

unsigned schema_types(struct validator *validator, const cJSON *schema) {
    const cJSON *type = schema_get(validator, schema, "type");
    if (!type) {
        return cJSON_IsFalse(schema) ? 0 : (1U << TYPE_COUNT) - 1;
    }
    unsigned types = types_named(type);
    for (const cJSON *name = type->child; name && spend(validator, NULL); name = name->next) {
        types |= types_named(name);
    }
    return types | (cJSON_IsTrue(schema_get(validator, schema, "nullable")) ? 1U << TYPE_NULL : 0);
}

static enum json_type type_of(const cJSON *value) {
    if (cJSON_IsNumber(value)) {
        return value->valuedouble == floor(value->valuedouble) ? TYPE_INTEGER : TYPE_FRACTION;
    }
    return cJSON_IsObject(value)   ? TYPE_OBJECT
           : cJSON_IsArray(value)  ? TYPE_ARRAY
           : cJSON_IsString(value) ? TYPE_STRING
           : cJSON_IsBool(value)   ? TYPE_BOOLEAN
                                   : TYPE_NULL;
}

static const cJSON *item_at(struct validator *validator, const cJSON *list, int64_t index) {
    const cJSON *item = list->child;
    while (item && index-- > 0 && spend(validator, NULL)) {
        item = item->next;
    }
    return item;
}

/* A JSON Pointer (RFC 6901) in a URI's fragment. */
const cJSON *schema_resolve(struct validator *validator, const cJSON *reference) {
    const char *at = cJSON_GetStringValue(reference);
    const cJSON *found = at && spend(validator, at) && *at++ == '#' ? validator->root : NULL;
    struct text name = {0};
    while (found && *at == '/') {
        text_clear(&name);
        for (at++; *at && *at != '/'; at++) {
            char byte = *at;
            if (byte == '~' && (at[1] == '0' || at[1] == '1')) {
                byte = *++at == '0' ? '~' : '/';
            } else if (byte == '%' && at[1] && at[2]) {
                byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
                at += 2;
            }
            text_add_bytes(&name, &byte, 1);
        }
        found = cJSON_IsArray(found)
                    ? item_at(validator, found, strtol(text_string(&name), NULL, 10))
                    : schema_get(validator, found, text_string(&name));
    }
    text_free(&name);
    if (!found || *at) {
        schema_fails(validator, "a $ref that does not point into the schema");
        return NULL;
    }
    return found;
}

static bool matches(struct validator *validator, const char *source, const char *string) {
    const char *why = pattern_mismatch(source, string, &validator->steps);
    return !why || schema_fails(validator, why);
}

const cJSON *schema_of_item(struct validator *validator, const cJSON *schema, int64_t index) {
    const cJSON *items = schema_get(validator, schema, "items");
    const cJSON *prefix =
        cJSON_IsArray(items) ? items : schema_get(validator, schema, "prefixItems");
    const cJSON *own = prefix ? item_at(validator, prefix, index) : NULL;
    if (own) {
        return own;
    }
    return cJSON_IsArray(items) ? schema_get(validator, schema, "additionalItems") : items;
}

const cJSON *schema_of_member(struct validator *validator, const cJSON *schema, const char *name) {
    const cJSON *own = schema_get(validator, schema_get(validator, schema, "properties"), name);
    const cJSON *patterns = own ? NULL : schema_get(validator, schema, "patternProperties");
    for (const cJSON *each = patterns && cJSON_IsObject(patterns) ? patterns->child : NULL;
         each && !own && spend(validator, NULL); each = each->next) {
        own = matches(validator, each->string, name) ? each : NULL;
    }
    return own ? own : schema_get(validator, schema, "additionalProperties");
}

/* cJSON_Compare takes exponential time in nested objects. */
static bool is_equal(struct validator *validator, const cJSON *a, const cJSON *b) {
    if (!b || !spend(validator, a->valuestring) || type_of(a) != type_of(b)) {
        return false;
    }
    if (!a->child || !b->child) {
        return a->child == b->child && cJSON_Compare(a, b, true);
    }
    const cJSON *other = b->child;
    for (const cJSON *each = a->child; each; each = each->next, other = other->next) {
        if (!other ||
            !is_equal(validator, each,
                      cJSON_IsObject(a) ? schema_get(validator, b, each->string) : other)) {
            return false;
        }
    }
    return !other;
}

bool schema_lists(struct validator *validator, const cJSON *list, const cJSON *end,
                  const cJSON *value) {
    for (const cJSON *item = list->child; item != end && validator->steps > 0; item = item->next) {
        if (is_equal(validator, item, value)) {
            return true;
        }
    }
    return false;
}

static bool is_within(struct validator *validator, const cJSON *schema, const char *least,
                      const char *most, double amount) {
    return (amount >= schema_number(validator, schema, least, -INFINITY) ||
            schema_fails(validator, least)) &&
           (amount <= schema_number(validator, schema, most, INFINITY) ||
            schema_fails(validator, most));
}

static bool clears(struct validator *validator, const cJSON *schema, const char *exclusive,
                   const char *inclusive, double sign, double number) {
    const char *key =
        cJSON_IsTrue(schema_get(validator, schema, exclusive)) ? inclusive : exclusive;
    return !(sign * number <= sign * schema_number(validator, schema, key, NAN)) ||
           schema_fails(validator, exclusive);
}

static bool accepts_number(struct validator *validator, const cJSON *schema, double number) {
    double times = number / schema_number(validator, schema, "multipleOf", NAN);
    return is_within(validator, schema, "minimum", "maximum", number) &&
           clears(validator, schema, "exclusiveMinimum", "minimum", 1, number) &&
           clears(validator, schema, "exclusiveMaximum", "maximum", -1, number) &&
           (isnan(times) || times == floor(times) || schema_fails(validator, "multipleOf"));
}

static bool accepts_string(struct validator *validator, const cJSON *schema, const char *string) {
    const char *pattern = cJSON_GetStringValue(schema_get(validator, schema, "pattern"));
    return spend(validator, string) &&
           is_within(validator, schema, "minLength", "maxLength",
                     (double)characters_in_text(string)) &&
           (!pattern || matches(validator, pattern, string));
}

static bool accepts_array(struct validator *validator, const cJSON *schema, const cJSON *array) {
    bool unique = cJSON_IsTrue(schema_get(validator, schema, "uniqueItems"));
    const cJSON *wanted = schema_get(validator, schema, "contains");
    int64_t count = 0;
    double found = 0;
    for (const cJSON *item = array->child; item; item = item->next) {
        if (!schema_accepts(validator, schema_of_item(validator, schema, count++), item)) {
            return false;
        }
        if (unique && schema_lists(validator, array, item, item)) {
            return schema_fails(validator, "uniqueItems");
        }
        found += wanted && schema_accepts(validator, wanted, item);
    }
    if (wanted && (found < schema_number(validator, schema, "minContains", 1) ||
                   found > schema_number(validator, schema, "maxContains", INFINITY))) {
        return schema_fails(validator, "contains");
    }
    return is_within(validator, schema, "minItems", "maxItems", (double)count);
}

static bool has_all(struct validator *validator, const cJSON *names, const cJSON *object) {
    for (const cJSON *name = names ? names->child : NULL; name; name = name->next) {
        if (!cJSON_IsString(name) || !schema_get(validator, object, name->valuestring)) {
            return schema_fails(validator, "required");
        }
    }
    return true;
}

static bool accepts_object(struct validator *validator, const cJSON *schema, const cJSON *object) {
    const cJSON *names = schema_get(validator, schema, "propertyNames");
    const cJSON *dependent = schema_get(validator, schema, "dependentRequired");
    double count = 0;
    for (const cJSON *member = object->child; member; member = member->next) {
        cJSON name = {.type = cJSON_String, .valuestring = member->string};
        if (!schema_accepts(validator, names, &name) ||
            !schema_accepts(validator, schema_of_member(validator, schema, member->string),
                            member) ||
            !has_all(validator, schema_get(validator, dependent, member->string), object)) {
            return false;
        }
        count++;
    }
    return has_all(validator, schema_get(validator, schema, "required"), object) &&
           is_within(validator, schema, "minProperties", "maxProperties", count);
}

/* allOf, anyOf and oneOf differ in how many of their schemas must accept. */
static bool accepts_branches(struct validator *validator, const cJSON *schema, const char *key,
                             const cJSON *value) {
    const cJSON *branches = schema_get(validator, schema, key);
    bool needs_all = strcmp(key, "allOf") == 0;
    int64_t accepted = 0;
    for (const cJSON *branch = branches ? branches->child : NULL; branch; branch = branch->next) {
        bool accepts = schema_accepts(validator, branch, value);
        if (validator->steps <= 0 ||
            (needs_all ? !accepts : accepts && strcmp(key, "anyOf") == 0)) {
            return accepts;
        }
        accepted += accepts;
    }
    return !branches || needs_all || accepted == 1 || schema_fails(validator, key);
}

static bool accepts_logic(struct validator *validator, const cJSON *schema, const cJSON *value) {
    const cJSON *reference = schema_get(validator, schema, "$ref");
    const cJSON *target = reference ? schema_resolve(validator, reference) : NULL;
    const cJSON *opposite = schema_get(validator, schema, "not");
    const cJSON *condition = schema_get(validator, schema, "if");
    const char *outcome = schema_accepts(validator, condition, value) ? "then" : "else";
    return (!reference || (target && schema_accepts(validator, target, value))) &&
           accepts_branches(validator, schema, "allOf", value) &&
           accepts_branches(validator, schema, "anyOf", value) &&
           accepts_branches(validator, schema, "oneOf", value) &&
           (!opposite || !schema_accepts(validator, opposite, value) ||
            schema_fails(validator, "not")) &&
           (!condition || schema_accepts(validator, schema_get(validator, schema, outcome), value));
}

static bool accepts_value(struct validator *validator, const cJSON *schema, const cJSON *value) {
    enum json_type type = type_of(value);
    const cJSON *constant = schema_get(validator, schema, "const");
    const cJSON *choices = schema_get(validator, schema, "enum");
    if (!(schema_types(validator, schema) & 1U << type)) {
        return schema_fails(validator, "type");
    }
    if ((constant && !is_equal(validator, constant, value)) ||
        (choices && !schema_lists(validator, choices, NULL, value))) {
        return schema_fails(validator, constant ? "const" : "enum");
    }
    return type == TYPE_OBJECT  ? accepts_object(validator, schema, value)
           : type == TYPE_ARRAY ? accepts_array(validator, schema, value)
           : type == TYPE_STRING
               ? accepts_string(validator, schema, value->valuestring)
               : !cJSON_IsNumber(value) || accepts_number(validator, schema, value->valuedouble);
}

bool schema_accepts(struct validator *validator, const cJSON *schema, const cJSON *value) {
    if (validator->depth == MOST_NESTED_SCHEMAS) {
        validator->steps = 0;
    }
    if (!spend(validator, NULL) || !schema) {
        return validator->steps > 0;
    }
    validator->depth++;
    bool accepts =
        accepts_value(validator, schema, value) && accepts_logic(validator, schema, value);
    validator->depth--;
    return accepts && validator->steps > 0;
}
