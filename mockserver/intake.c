#include "mockserver/intake.h"

#include "mockserver/render.h"
#include "mockserver/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool intake_refuse(struct http_exchange *exchange, const struct api_call *call, int status,
                   const char *param, const char *message) {
    exchange->status = status;
    headers_add(&exchange->headers, "Content-Type", "application/json");
    render_error(&call->request, status, message, param, &exchange->body);
    return false;
}

const char *intake_key(const struct http_exchange *exchange) {
    const char *key = http_request_header(exchange, "x-api-key");
    key = key ? key : http_request_header(exchange, "api-key");
    if (!key && (key = http_request_header(exchange, "Authorization")) &&
        strncasecmp(key, "Bearer ", strlen("Bearer ")) == 0) {
        key += strlen("Bearer ");
    }
    return key && *key ? key : NULL;
}

/* Strips Azure's prefix, whose deployment is the model, or /v1. */
static const char *read_prefix(const char *path, struct api_call *call) {
    static const char azure[] = "/openai/deployments/";
    if (starts_with(path, azure)) {
        const char *deployment = path + strlen(azure);
        size_t length = strcspn(deployment, "/");
        call->request.dialect = DIALECT_AZURE;
        memcpy(call->model, deployment, length <= LONGEST_MODEL ? length : 0);
        return *call->model && is_printable(call->model) ? deployment + length : "";
    }
    return starts_with(path, "/v1/") ? path + strlen("/v1") : path;
}

static const struct api *find_api(const char *path, struct api_call *call) {
    path = read_prefix(path, call);
    for (const struct api *const *api = apis; *api; api++) {
        if (strcmp(path, (*api)->path) == 0) {
            if (call->request.dialect != DIALECT_AZURE || (*api)->dialect != DIALECT_OPENAI) {
                call->request.dialect = (*api)->dialect;
            }
            return *api;
        }
    }
    return NULL;
}

static bool refuse_path(struct http_exchange *exchange, const struct api_call *call) {
    struct text message = {0};
    text_add(&message, "retrylab does not serve this path. It serves");
    for (const struct api *const *api = apis; *api; api++) {
        text_printf(&message, " POST /v1%s,", (*api)->path);
    }
    text_add(&message, " each with or without /v1, and under /openai/deployments/NAME.");
    intake_refuse(exchange, call, 404, NULL, message.data);
    text_free(&message);
    return false;
}

/* Parsing costs about 80 bytes a value, so their number needs a limit of its own. */
static bool has_too_many_values(const struct text *body) {
    const size_t most_values = 1000000;
    size_t values = 0;
    for (size_t i = 0; body->length > most_values && i < body->length; i++) {
        values += body->data[i] == ',' || body->data[i] == '[' || body->data[i] == '{';
    }
    return values > most_values;
}

static cJSON *parse_body(struct text *body) {
    text_add(body, "");
    /* A prompt may hold any character, but cJSON would end the string at this one. */
    for (char *nul = body->data; (nul = strstr(nul, "\\u0000"));) {
        nul[strlen("\\u000")] = '1';
    }
    struct error unshown; /* it would quote the prompt */
    return json_parse(body->data, body->length, &unshown);
}

static bool read_body(struct http_exchange *exchange, const struct api *api,
                      struct api_call *call) {
    cJSON *body = parse_body(&exchange->request_body);
    struct api_problem problem = {.message = "The body is not a valid JSON object."};
    bool valid = cJSON_IsObject(body) && api_read(api, body, call, &problem);
    cJSON_Delete(body);
    if (!valid) {
        struct text message = {0};
        text_printf(&message, "%s%s%s", problem.param ? problem.param : "",
                    problem.param ? ": " : "", problem.message);
        intake_refuse(exchange, call, 400, problem.param, message.data);
        text_free(&message);
    }
    return valid;
}

static void size_reply(const struct server_config *config, struct api_call *call) {
    struct request *request = &call->request;
    int64_t wanted = config->reply_text ? tokens_in_text(config->reply_text) : config->reply_tokens;
    request->output_tokens = request->max_tokens ? smaller(wanted, request->max_tokens) : wanted;
    request->max_tokens = larger(request->max_tokens, request->output_tokens);
    call->reply_text = config->reply_text;
    call->text_tokens = request->output_tokens;
    call->truncated = config->reply_text && request->output_tokens < wanted;
}

bool intake_read(const struct server_config *config, struct http_exchange *exchange,
                 const struct api **api, struct api_call *call) {
    *api = find_api(exchange->path, call);
    if (!*api) {
        return refuse_path(exchange, call);
    }
    if (strcmp(exchange->method, "POST") != 0) {
        headers_add(&exchange->headers, "Allow", "POST");
        return intake_refuse(exchange, call, 405, NULL, "This path takes POST.");
    }
    if (exchange->body_state == BODY_NO_ROOM) {
        return intake_refuse(exchange, call, 503, NULL,
                             "retrylab holds 256 MiB of unfinished requests already.");
    }
    if (exchange->body_state == BODY_TOO_LARGE || has_too_many_values(&exchange->request_body)) {
        return intake_refuse(exchange, call, 413, NULL,
                             "The body is over the limit of 32 MiB or a million JSON values.");
    }
    if (!read_body(exchange, *api, call)) {
        return false;
    }
    size_reply(config, call);
    return true;
}
