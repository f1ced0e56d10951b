/* Vertex AI: Gemini's API and Claude's, from a shared pool. A 429 has no hint, and does not say
 * whether a limit or the pool ran out. Source: Google Cloud's page on error code 429. */
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/providers/gemini.h"

#define MODEL_PATH "/v1/publishers/google/models/" MODEL_IN_PATH
#define PREFIXES(version) version "/projects/*/locations/*/publishers/*", version "/publishers/*"

static void write_error(const struct api_error *error, struct text *body) {
    gemini_begin_error(error, "Resource exhausted. Please try again later.", body);
    text_add(body, "}}");
}

const struct dialect vertex_dialect = {
    .name = "vertex",
    .prefixes = (const char *const[]){PREFIXES("/v1"), PREFIXES("/v1beta1"), NULL},
    .routes =
        (const struct api_route[]){
            GEMINI_ROUTES,
            {"/models/" MODEL_IN_PATH ":rawPredict", &messages_api, STREAMS_IF_BODY_ASKS},
            {"/models/" MODEL_IN_PATH ":streamRawPredict", &messages_api, STREAMS_ALWAYS},
            {0}},
    .routes_help = "Vertex AI's /v1/publishers/google",
    GOOGLE_MEMBERS,
    .call_path = MODEL_PATH ":generateContent",
    .stream_path = MODEL_PATH ":streamGenerateContent?alt=sse",
    .hint_place = HINT_NOWHERE,
    .charge = charge_input_and_output,
    .charge_help = "its input plus its output",
    .counting = &token_bucket,
    .overload = CAUSE_RATE_LIMIT,
    .write_error = write_error,
    .url_variables = (const struct url_variable[]){{"GOOGLE_VERTEX_BASE_URL", ""},
                                                   {"ANTHROPIC_VERTEX_BASE_URL", "/v1"},
                                                   {0}},
    .key_variable = "GOOGLE_API_KEY",
};
