/* The two APIs that generate no text, and have a result for each input. */
#include "common/memory.h"
#include "common/random.h"
#include "mockserver/dialects/api.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_INPUTS = 2048, DEFAULT_DIMENSIONS = 1536, MOST_DIMENSIONS = 4096 };

static bool count_inputs(const cJSON *input, bool is_list, struct api_call *call) {
    call->more_copies = is_list ? cJSON_GetArraySize(input) - 1 : 0;
    return call->more_copies < MOST_INPUTS ||
           api_refuse(call, "input", "must have at most 2048 items");
}

/* Embeddings. A vector has unit length, and is fixed by the model, input and place. */

/* The rest of the body must not count: base64 and float spell the same vector. */
static uint64_t hash_input(const cJSON *input, const char *model) {
    char *printed = cJSON_PrintUnformatted(input);
    uint64_t hash = hash_bytes(hash_bytes(0, model, strlen(model)), printed, strlen(printed));
    cJSON_free(printed);
    return hash;
}

static bool read_embedding(const cJSON *body, struct api_call *call) {
    const cJSON *input = json_get(body, "input");
    if (!cJSON_IsString(input) && !(cJSON_IsArray(input) && input->child)) {
        return api_refuse(call, "input", "must be a string, or a list that is not empty");
    }
    bool is_one = cJSON_IsString(input) || cJSON_IsNumber(input->child); /* or its token ids */
    if (!count_inputs(input, !is_one, call)) {
        return false;
    }
    const char *format = json_string(body, "encoding_format", "float");
    call->base64 = strcmp(format, "base64") == 0;
    if (!call->base64 && strcmp(format, "float") != 0) {
        return api_refuse(call, "encoding_format", "must be float or base64");
    }
    call->prompt_hash = hash_input(input, call->model);
    call->dimensions = DEFAULT_DIMENSIONS;
    return api_read_count(body, "dimensions", MOST_DIMENSIONS, &call->dimensions, call);
}

/* $vector. Every component is +size or -size, which spares formatting each one. */
static void write_vector(const struct reply_writer *writer) {
    const struct api_call *call = writer->call;
    struct text *out = writer->out;
    size_t count = (size_t)call->dimensions;
    float size = 1 / sqrtf((float)count);
    char negative[24];
    snprintf(negative, sizeof negative, "%.9g", -size);
    uint64_t random = random_derive(call->prompt_hash, (uint64_t)writer->index);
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

const struct api embeddings_api = {
    .name = "embeddings",
    .prompt_keys = {"input"},
    .read = read_embedding,
    .reply = {{ALWAYS, "{\"object\":\"list\",\"model\":$model,\"data\":["},
              {ALWAYS, "{\"object\":\"embedding\",\"index\":$index,\"embedding\":$vector}",
               .repeats = true},
              {ALWAYS, "],\"usage\":{\"prompt_tokens\":$input,\"total_tokens\":$input}}"}},
    .write_own = write_vector,
};

/* Moderations. Nothing is ever flagged. */

/* A list of strings has a result for each, and a list of parts has one in all. */
static bool read_moderation(const cJSON *body, struct api_call *call) {
    const cJSON *input = json_get(body, "input");
    return count_inputs(input, cJSON_IsString(input->child), call);
}

#define CATEGORIES(value)                                                                          \
    "{\"harassment\":" value ",\"harassment/threatening\":" value ",\"hate\":" value               \
    ",\"hate/threatening\":" value ",\"illicit\":" value ",\"illicit/violent\":" value             \
    ",\"self-harm\":" value ",\"self-harm/instructions\":" value ",\"self-harm/intent\":" value    \
    ",\"sexual\":" value ",\"sexual/minors\":" value ",\"violence\":" value                        \
    ",\"violence/graphic\":" value "}"
#define FLAGS "\"categories\":" CATEGORIES("false")
#define SCORES "\"category_scores\":" CATEGORIES("0.0")
#define TYPES "\"category_applied_input_types\":" CATEGORIES("[\"text\"]")

const struct api moderations_api = {
    .name = "moderations",
    .prompt_keys = {"input"},
    .default_model = "omni-moderation-latest",
    .read = read_moderation,
    .reply = {{ALWAYS, "{\"id\":\"modr-$id\",\"model\":$model,\"results\":["},
              {ALWAYS, "{\"flagged\":false," FLAGS "," SCORES "," TYPES "}", .repeats = true},
              {ALWAYS, "]}"}},
};
