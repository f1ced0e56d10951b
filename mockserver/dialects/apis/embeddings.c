/* The Embeddings API. A vector has unit length, and is fixed by the model, input and place. */
#include "common/memory.h"
#include "common/random.h"
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_DIMENSIONS = 1536, MOST_DIMENSIONS = 4096 };

/* The rest of the body must not count: base64 and float spell the same vector. */
static uint64_t hash_input(const cJSON *input, const char *model) {
    char *printed = cJSON_PrintUnformatted(input);
    uint64_t hash = hash_bytes(hash_bytes(0, model, strlen(model)), printed, strlen(printed));
    cJSON_free(printed);
    return hash;
}

static bool read_embedding(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *input = json_get(body, "input");
    if (!cJSON_IsString(input) && !(cJSON_IsArray(input) && input->child)) {
        return api_refuse(problem, "input", "must be a string, or a list that is not empty");
    }
    bool is_one = cJSON_IsString(input) || cJSON_IsNumber(input->child); /* or its token ids */
    call->vectors = is_one ? 1 : cJSON_GetArraySize(input);
    if (call->vectors > MOST_INPUTS) {
        return api_refuse(problem, "input", "must have at most 2048 items");
    }
    const char *format = json_string(body, "encoding_format", "float");
    call->base64 = strcmp(format, "base64") == 0;
    if (!call->base64 && strcmp(format, "float") != 0) {
        return api_refuse(problem, "encoding_format", "must be float or base64");
    }
    call->prompt_hash = hash_input(input, call->model);
    call->dimensions = DEFAULT_DIMENSIONS;
    return api_read_count(body, "dimensions", MOST_DIMENSIONS, &call->dimensions, problem);
}

/* Every component is +size or -size, which spares formatting each one. */
static void write_vector(const struct api_call *call, int64_t index, struct text *out) {
    size_t count = (size_t)call->dimensions;
    float size = 1 / sqrtf((float)count);
    char negative[24];
    snprintf(negative, sizeof negative, "%.9g", -size);
    uint64_t random = random_derive(call->prompt_hash, (uint64_t)index);
    uint32_t *words = allocate(count, sizeof *words);

    for (size_t i = 0; i < count; i++) {
        bool positive = retrylab_random(&random) & 1;
        memcpy(&words[i], &(float){positive ? size : -size}, sizeof *words);
        words[i] = __builtin_bswap32(htonl(words[i])); /* little-endian */
        if (!call->base64) {
            text_add(out, i ? "," : "[");
            text_add(out, negative + positive);
        }
    }
    if (call->base64) {
        put_base64(out, "", words, count * sizeof *words);
    } else {
        text_add(out, "]");
    }
    free(words);
}

static void write_reply(const struct api_call *call, struct text *out) {
    put_string(out, "{\"object\":\"list\",\"model\":", call->model);
    text_add(out, ",\"data\":[");
    for (int64_t index = 0; index < call->vectors; index++) {
        text_printf(out,
                    "%s{\"object\":\"embedding\",\"index\":%lld,\"embedding\":", index ? "," : "",
                    (long long)index);
        write_vector(call, index, out);
        text_add(out, "}");
    }
    put_number(out, "],\"usage\":{\"prompt_tokens\":", call->request.input_tokens);
    put_number(out, ",\"total_tokens\":", call->request.input_tokens);
    text_add(out, "}}");
}

const struct api embeddings_api = {
    .name = "embeddings",
    .prompt_keys = (const char *const[]){"input", NULL},
    .read = read_embedding,
    .write_reply = write_reply,
};
