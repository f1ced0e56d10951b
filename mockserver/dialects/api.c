#include "mockserver/dialects/api.h"

#include "common/memory.h"
#include "mockserver/dialects/json_writing.h"
#include "mockserver/dialects/tokens.h"

#include <gnutls/gnutls.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void api_add_tool(struct api_call *call, const char *name, const cJSON *schema) {
    struct api_wishes *wishes = &call->wishes;
    wishes->has_other_tools |= !name;
    if (name) {
        wishes->tools = grow_array(wishes->tools, &wishes->tool_capacity, wishes->tool_count + 1,
                                   sizeof *wishes->tools);
        wishes->tools[wishes->tool_count++] = (struct api_tool){name, schema};
    }
}

void api_forget_wishes(struct api_call *call) {
    free(call->wishes.tools);
    call->wishes = (struct api_wishes){0};
}

bool api_read_count(const cJSON *body, const char *key, int64_t most, int64_t *count,
                    struct api_problem *problem) {
    const cJSON *item = json_get(body, key);
    if (!item || cJSON_IsNull(item)) {
        return true;
    }
    double value = cJSON_GetNumberValue(item);
    if (!(value >= 1 && value <= (double)most) || value != floor(value)) {
        return api_refuse(problem, key, "must be a positive whole number within the model's range");
    }
    *count = (int64_t)value;
    return true;
}

bool api_read_messages(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *messages = json_get(body, "messages");
    if (!cJSON_IsArray(messages) || !messages->child) {
        return api_refuse(problem, "messages", "must be a list with at least one message");
    }
    return api_read_count(body, "max_tokens", MOST_TOKENS, &call->request.max_tokens, problem);
}

void api_write_messages(const struct request *request, const char *most_key, const char *prompt,
                        struct text *out) {
    put_string(out, "{\"model\":", request->model);
    put_string(out, ",", most_key);
    put_number(out, ":", larger(1, request->max_tokens));
    text_add(out, request->stream ? ",\"stream\":true" : "");
    put_string(out, ",\"messages\":[{\"role\":\"user\",\"content\":", prompt);
    text_add(out, "}]}");
}

bool api_read(const struct api *api, const cJSON *body, struct api_call *call,
              struct api_problem *problem) {
    if (!call->model[0]) {
        const cJSON *named = json_get(body, "model");
        bool takes_default = api->default_model && (!named || cJSON_IsNull(named));
        const char *model = takes_default ? api->default_model : json_string(body, "model", "");
        size_t length = strlen(model);
        if (length == 0 || length > LONGEST_MODEL) {
            return api_refuse(problem, "model", "is required, as a string of up to 200 bytes");
        }
        memcpy(call->model, model, length + 1);
    }
    const cJSON *prompt = json_get(body, api->prompt_keys[0]);
    if ((!prompt || cJSON_IsNull(prompt)) && !api->prompt_is_optional) {
        return api_refuse(problem, api->prompt_keys[0], "is required");
    }
    const cJSON *stream = json_get(body, "stream");
    if (stream && !cJSON_IsBool(stream) && !cJSON_IsNull(stream)) {
        return api_refuse(problem, "stream", "must be true or false");
    }
    call->request.model = call->model;
    call->request.stream = cJSON_IsTrue(stream);
    call->request.input_tokens = tokens_in_prompt(body, api->prompt_keys);
    return api->read(body, call, problem);
}

void put_id(struct text *out, const char *before, const char *stem, const struct api_call *call) {
    put_json(out, before, "\"");
    put_number(out, stem, (int64_t)call->request.job + 1);
    text_add(out, "\"");
}

void put_text(struct text *out, const char *before, const struct api_reply *reply) {
    text_add(out, before);
    tokens_write(reply->text, 0, reply->tokens, out);
}

void put_arguments(struct text *out, const char *before, const struct api_reply *reply) {
    put_json(out, before, reply->truncated ? "{}" : reply->text);
}

void put_base64(struct text *out, const char *before, const void *bytes, size_t count) {
    gnutls_datum_t digits = {0};
    gnutls_base64_encode2(&(gnutls_datum_t){(unsigned char *)bytes, (unsigned)count}, &digits);
    put_string(out, before, (const char *)digits.data);
    gnutls_free(digits.data);
}
