/* A JSON Schema, as a request would send it. */
#include "mockserver/dialects/schema/sample.h"
#include "mockserver/dialects/schema/validate.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_string(data, size);
    struct error error;
    cJSON *schema = json_parse(text, size, &error);
    struct text sample = {0};
    if (schema && schema_sample(schema, size, "http://127.0.0.1:1", size % 2, &sample, &error)) {
        cJSON *value = json_parse(sample.data, sample.length, &error);
        struct validator validator = {.root = schema, .steps = 10000000};
        require(value, "a sample is JSON");
        require(schema_accepts(&validator, schema, value), "a sample is valid once printed");
        cJSON_Delete(value);
    } else {
        require_one_line(&error);
    }
    text_free(&sample);
    cJSON_Delete(schema);
    free(text);
    return 0;
}
