/* The Moderations API. Nothing is ever flagged. */
#include "common/memory.h"
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/json_writing.h"

/* A list of strings has a result for each, and a list of parts has one in all. */
static bool read_moderation(const cJSON *body, struct api_call *call, struct api_problem *problem) {
    const cJSON *input = json_get(body, "input");
    call->vectors = cJSON_IsString(input->child) ? cJSON_GetArraySize(input) : 1;
    return call->vectors <= MOST_INPUTS ||
           api_refuse(problem, "input", "must have at most 2048 items");
}

static void put_categories(struct text *out, const char *before, const char *value) {
    static const char *const categories[] = {"harassment",
                                             "harassment/threatening",
                                             "hate",
                                             "hate/threatening",
                                             "illicit",
                                             "illicit/violent",
                                             "self-harm",
                                             "self-harm/instructions",
                                             "self-harm/intent",
                                             "sexual",
                                             "sexual/minors",
                                             "violence",
                                             "violence/graphic"};
    text_add(out, before);
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        put_string(out, i ? "," : "{", categories[i]);
        put_json(out, ":", value);
    }
    text_add(out, "}");
}

static void write_reply(const struct api_call *call, struct text *out) {
    put_id(out, "{\"id\":", "modr-", call);
    put_string(out, ",\"model\":", call->model);
    text_add(out, ",\"results\":[");
    for (int64_t i = 0; i < call->vectors; i++) {
        text_add(out, i ? "," : "");
        put_categories(out, "{\"flagged\":false,\"categories\":", "false");
        put_categories(out, ",\"category_scores\":", "0.0");
        put_categories(out, ",\"category_applied_input_types\":", "[\"text\"]");
        text_add(out, "}");
    }
    text_add(out, "]}");
}

const struct api moderations_api = {
    .name = "moderations",
    .prompt_keys = (const char *const[]){"input", NULL},
    .default_model = "omni-moderation-latest",
    .read = read_moderation,
    .write_reply = write_reply,
};
