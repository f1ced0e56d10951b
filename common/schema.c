#include "common/fields.h"

#include "common/times.h"

/* What duration_parse reads: seconds, or amounts with units. */
#define AMOUNT "([0-9]+\\.?[0-9]*|\\.[0-9]+)"
#define DURATION_PATTERN                                                                           \
    "^(\\+?" AMOUNT "([eE][-+]?[0-9]+)?|( *" AMOUNT " *(us|ms|s|min|m|h|d))+ *)$"

static cJSON *value_schema(const struct field *field);

static cJSON *add_type(cJSON *schema, const char *type) {
    json_append(schema, "type", cJSON_CreateString(type));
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
        cJSON_AddItemToArray(json_get(schema, "anyOf"), add_type(cJSON_CreateObject(), "null"));
    }
    cJSON_AddStringToObject(schema, "description", field->help);
    if (field->otherwise) {
        cJSON_AddItemToObject(schema, "default", cJSON_Parse(field->otherwise));
    }
    return schema;
}

static cJSON *add_object(cJSON *schema, const struct shape *shape) {
    add_type(schema, "object");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    for (const struct field *field = shape->fields; field->name; field++) {
        cJSON_AddItemToObject(properties, field->name, key_schema(field));
    }
    return schema;
}

static cJSON *add_shape(cJSON *schema, const struct shape *shape) {
    if (!shape->shorthand) {
        return add_object(schema, shape);
    }
    json_append(schema, "anyOf", value_schema(shape_shorthand(shape)));
    add_object(json_add_to(schema, "anyOf"), shape);
    return schema;
}

static cJSON *add_choices(cJSON *schema, const char *const *choices) {
    for (; *choices; choices++) {
        json_append(schema, "enum", cJSON_CreateString(*choices));
        double status;
        if (number_parse(*choices, &status)) {
            json_append(schema, "enum", cJSON_CreateNumber(status));
        }
    }
    return schema;
}

static cJSON *value_schema(const struct field *field) {
    cJSON *schema = cJSON_Parse(field->schema ? field->schema : "{}");
    switch (field->type) {
    case FIELD_COUNT:
    case FIELD_NUMBER:
    case FIELD_DURATION:
        add_type(schema, field->type == FIELD_COUNT ? "integer" : "number");
        cJSON_AddNumberToObject(schema, "minimum", field->least);
        cJSON_AddNumberToObject(schema, "maximum", field_most(field));
        if (field->type == FIELD_DURATION) {
            add_type(schema, "string");
            cJSON_AddStringToObject(schema, "pattern", DURATION_PATTERN);
        }
        return schema;
    case FIELD_FLAG:
        return add_type(schema, "boolean");
    case FIELD_CHOICE:
        return add_choices(schema, field->choices);
    case FIELD_TEXT:
        add_type(schema, "string");
        cJSON_AddNumberToObject(schema, "minLength", 1);
        cJSON_AddNumberToObject(schema, "maxLength", field_most(field));
        return schema;
    case FIELD_OBJECT:
        return add_shape(schema, field->shape);
    case FIELD_LIST:
        add_type(schema, "array");
        cJSON_AddNumberToObject(schema, "maxItems", MOST_LIST_ITEMS);
        add_shape(cJSON_AddObjectToObject(schema, "items"), field->shape);
        return schema;
    default:
        return schema;
    }
}

cJSON *schema_document(const struct shape *shape, const char *title) {
    cJSON *document = cJSON_CreateObject();
    /* The newest draft that editors support in full. */
    cJSON_AddStringToObject(document, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(document, "title", title);
    return add_object(document, shape);
}
