#include "common/schema.h"

#include "common/duration.h"

/* What duration_parse reads: seconds, or amounts with units. */
#define AMOUNT "([0-9]+\\.?[0-9]*|\\.[0-9]+)"
#define DURATION_PATTERN                                                                           \
    "^(\\+?" AMOUNT "([eE][-+]?[0-9]+)?|( *" AMOUNT " *(us|ms|s|min|m|h|d))+ *)$"

static cJSON *value_schema(const struct field *field);

static cJSON *typed(const char *type) {
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddItemToObject(schema, "type", cJSON_CreateStringArray(&type, 1));
    return schema;
}

static void add_type(cJSON *schema, const char *type) {
    cJSON_AddItemToArray(json_get(schema, "type"), cJSON_CreateString(type));
}

static cJSON *number_schema(const char *type, const struct field *field) {
    cJSON *schema = typed(type);
    cJSON_AddNumberToObject(schema, "minimum", field->least);
    cJSON_AddNumberToObject(schema, "maximum", field_most(field));
    return schema;
}

static cJSON *duration_schema(const struct field *field) {
    cJSON *schema = number_schema("number", field);
    add_type(schema, "string");
    cJSON_AddStringToObject(schema, "pattern", DURATION_PATTERN);
    return schema;
}

static cJSON *choice_schema(const char *const *choices) {
    cJSON *schema = cJSON_CreateObject();
    cJSON *values = cJSON_AddArrayToObject(schema, "enum");
    for (; *choices; choices++) {
        cJSON_AddItemToArray(values, cJSON_CreateString(*choices));
        double status;
        if (number_parse(*choices, &status)) {
            cJSON_AddItemToArray(values, cJSON_CreateNumber(status));
        }
    }
    return schema;
}

static cJSON *text_schema(const struct field *field) {
    cJSON *schema = typed("string");
    cJSON_AddNumberToObject(schema, "minLength", 1);
    cJSON_AddNumberToObject(schema, "maxLength", field_most(field));
    return schema;
}

/* Any key may be null, which means its default. */
static cJSON *key_schema(const struct field *field) {
    cJSON *schema = value_schema(field);
    if (json_get(schema, "type")) {
        add_type(schema, "null");
    } else if (json_get(schema, "enum")) {
        cJSON_AddItemToArray(json_get(schema, "enum"), cJSON_CreateNull());
    } else if (json_get(schema, "anyOf")) {
        cJSON_AddItemToArray(json_get(schema, "anyOf"), typed("null"));
    }
    cJSON_AddStringToObject(schema, "description", field->help);
    if (field->otherwise) {
        cJSON_AddItemToObject(schema, "default", cJSON_Parse(field->otherwise));
    }
    return schema;
}

static cJSON *object_schema(const struct shape *shape) {
    cJSON *schema = typed("object");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    for (const struct field *field = shape->fields; field->name; field++) {
        cJSON_AddItemToObject(properties, field->name, key_schema(field));
    }
    return schema;
}

static cJSON *shape_schema(const struct shape *shape) {
    if (!shape->shorthand) {
        return object_schema(shape);
    }
    cJSON *schema = cJSON_CreateObject();
    cJSON *forms = cJSON_AddArrayToObject(schema, "anyOf");
    cJSON_AddItemToArray(forms, value_schema(shape_shorthand(shape)));
    cJSON_AddItemToArray(forms, object_schema(shape));
    return schema;
}

static cJSON *list_schema(const struct shape *shape) {
    cJSON *schema = typed("array");
    cJSON_AddNumberToObject(schema, "maxItems", MOST_LIST_ITEMS);
    cJSON_AddItemToObject(schema, "items", shape_schema(shape));
    return schema;
}

static cJSON *value_schema(const struct field *field) {
    switch (field->type) {
    case FIELD_COUNT:
        return number_schema("integer", field);
    case FIELD_NUMBER:
        return number_schema("number", field);
    case FIELD_DURATION:
        return duration_schema(field);
    case FIELD_FLAG:
        return typed("boolean");
    case FIELD_CHOICE:
        return choice_schema(field->choices);
    case FIELD_TEXT:
        return text_schema(field);
    case FIELD_OBJECT:
        return shape_schema(field->shape);
    case FIELD_LIST:
        return list_schema(field->shape);
    default:
        return cJSON_Parse(field->schema ? field->schema : "{}");
    }
}

cJSON *schema_document(const struct shape *shape, const char *title) {
    cJSON *document = cJSON_CreateObject();
    /* The newest draft that editors support in full. */
    cJSON_AddStringToObject(document, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(document, "title", title);
    cJSON *object = object_schema(shape);
    while (object->child) {
        cJSON *keyword = cJSON_DetachItemViaPointer(object, object->child);
        cJSON_AddItemToArray(document, keyword); /* it keeps its key */
    }
    cJSON_Delete(object);
    return document;
}
