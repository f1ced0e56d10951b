#include "mockserver/api/intake.h"

#include "common/random.h"
#include "mockserver/api/render.h"
#include "mockserver/dialects/routing.h"
#include "mockserver/dialects/schema/pattern.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

static void answer_json(struct http_exchange *exchange, int status) {
    exchange->status = status;
    headers_add(&exchange->headers, "Content-Type", "application/json");
}

bool intake_refuse(struct http_exchange *exchange, const struct api_call *call, int status,
                   const char *message) {
    struct api_error error = {&call->request, status, .hint_us = UNSET, .message = message,
                              .param = call->bad_param};
    answer_json(exchange, status);
    call->request.dialect->write_error(&error, &exchange->body);
    return false;
}

#define TOO_LARGE "The body is over the limit of 32 MiB or a million JSON values."

static bool has_whole_body(struct http_exchange *exchange, const struct api_call *call) {
    if (exchange->body_state == BODY_NO_ROOM) {
        return intake_refuse(exchange, call, 503,
                             "retrylab has no room: too many large exchanges are unfinished.");
    }
    return exchange->body_state == BODY_WHOLE || intake_refuse(exchange, call, 413, TOO_LARGE);
}

/* Parsing costs about 80 bytes a value, so their number needs a limit of its own. */
static bool has_too_many_values(const struct text *body) {
    const size_t most_values = 1000000;
    size_t values = 0;
    bool in_string = false;
    for (size_t i = 0; body->length > most_values && i < body->length; i++) {
        char byte = body->data[i];
        i += byte == '\\';
        in_string ^= byte == '"';
        values += !in_string && (byte == ',' || byte == '[' || byte == '{');
    }
    return values > most_values;
}

static bool unpack(struct http_exchange *exchange, const struct api_call *call, struct text *out) {
    const struct text *packed = &exchange->request_body;
    z_stream stream = {.next_in = (Bytef *)packed->data, .avail_in = (uInt)packed->length};
    int state = inflateInit2(&stream, MAX_WBITS + 16); /* 16 asks for gzip's header */
    while (state == Z_OK && out->length <= MOST_BODY_BYTES) {
        char piece[16384];
        stream.next_out = (Bytef *)piece;
        stream.avail_out = sizeof piece;
        state = inflate(&stream, Z_NO_FLUSH);
        text_add_bytes(out, piece, sizeof piece - stream.avail_out);
    }
    inflateEnd(&stream);
    if (out->length > MOST_BODY_BYTES) {
        return intake_refuse(exchange, call, 413, TOO_LARGE);
    }
    return state == Z_STREAM_END ||
           intake_refuse(exchange, call, 400, "The body is not valid gzip.");
}

static bool parse(struct http_exchange *exchange, struct api_call *call, struct text *body,
                  cJSON **json) {
    if (has_too_many_values(body)) {
        return intake_refuse(exchange, call, 413, TOO_LARGE);
    }
    call->prompt_hash = hash_bytes(0, body->data, body->length);
    text_add(body, "");
    /* A prompt may hold any character, but cJSON would end the string at this one. */
    for (char *nul = body->data; (nul = strstr(nul, "\\u0000"));) {
        nul[strlen("\\u000")] = '1';
    }
    struct error unshown; /* it would quote the prompt */
    *json = json_parse(body->data, body->length, &unshown);
    return cJSON_IsObject(*json) ||
           intake_refuse(exchange, call, 400, "The body is not a valid JSON object.");
}

/* Sets `*json` to an object, for the caller to delete. */
static bool read_body(struct http_exchange *exchange, struct api_call *call, cJSON **json) {
    const char *encoding = http_request_header(exchange, "Content-Encoding");
    if (!encoding || strcasecmp(encoding, "identity") == 0) {
        return parse(exchange, call, &exchange->request_body, json);
    }
    if (strcasecmp(encoding, "gzip") != 0) {
        return intake_refuse(exchange, call, 415, "Content-Encoding: must be gzip, if any.");
    }
    struct text unpacked = {0};
    bool valid = unpack(exchange, call, &unpacked) && parse(exchange, call, &unpacked, json);
    text_free(&unpacked);
    return valid;
}

/* A header that is just for the key comes first: an SDK may send a dummy bearer token beside it. */
const char *intake_key(const struct http_exchange *exchange) {
    for (int prefixed = 0; prefixed <= 1; prefixed++) {
        for (const struct dialect *const *dialect = dialects; *dialect; dialect++) {
            const char *prefix = (*dialect)->key_prefix;
            const char *key = (*prefix != '\0') == prefixed
                                  ? http_request_header(exchange, (*dialect)->key_header)
                                  : NULL;
            if (key) {
                key += strncasecmp(key, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
                return *key ? key : NULL;
            }
        }
    }
    return NULL;
}

/* For a path with no route, which cannot tell whose client this is. */
static const struct dialect *dialect_by_headers(const struct http_exchange *exchange,
                                                const struct dialect *otherwise) {
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++) {
        const char *name = (*dialect)->version_header.name;
        if (name && http_request_header(exchange, name)) {
            return *dialect;
        }
    }
    return otherwise;
}

#define PLAIN_REPLY "{\"ok\":true}"

/* For `server.paths`: any method, any body, and no tokens. */
static const struct api plain_api = {.name = "plain", .reply = {{ALWAYS, PLAIN_REPLY}}};

static bool is_plain_path(const struct server_config *config, const char *path) {
    JSON_EACH (pattern, config->paths) {
        if (fnmatch(pattern->valuestring, path, 0) == 0) {
            return true;
        }
    }
    return false;
}

static void write_model(const struct model_format *format, const char *template, const char *id,
                        struct text *out) {
    struct text name = {0};
    text_printf(&name, "%s%s", format->prefix, id);
    template_write(&(struct reply_writer){&(struct api_call){.request.model = name.data}, out},
                   template);
    text_free(&name);
}

static void write_model_list(const struct server_config *config, const struct model_format *format,
                             struct text *out) {
    const char *last = FIRST_MODEL;
    text_add(out, format->opening);
    write_model(format, format->each, last, out);
    for (size_t i = 1; i <= config->models.count; i++) {
        const char *name = server_limits_at(config, i)->model;
        if (!strpbrk(name, "*?[") && strcmp(name, FIRST_MODEL) != 0) {
            last = name;
            text_add(out, ",");
            write_model(format, format->each, name, out);
        }
    }
    write_model(format, format->closing, last, out);
}

/* GET /models and /models/ID. Neither is limited or faulted. */
static bool answer_model_list(const struct server_config *config, struct http_exchange *exchange,
                              const char *path, const struct model_format *format) {
    bool names_one = starts_with(path, "/models/");
    const char *id = names_one ? path + strlen("/models/") : NULL;
    if (strcmp(exchange->method, "GET") != 0 ||
        (names_one ? !*id || !is_printable(id) : strcmp(path, "/models") != 0)) {
        return false;
    }
    answer_json(exchange, 200);
    if (names_one) { /* any model exists */
        write_model(format, format->each, id, &exchange->body);
    } else {
        write_model_list(config, format, &exchange->body);
    }
    return true;
}

static bool refuse_path(const struct server_config *config, struct http_exchange *exchange,
                        const struct api_call *call) {
    struct text message = {0};
    text_add(&message, "retrylab does not serve this path. It serves");
    for (const struct dialect *const *each = dialects; *each; each++) {
        for (const struct api_route *route = (*each)->routes; !(*each)->routes_help && route->path;
             route++) {
            text_printf(&message, " POST %s%s,", (*each)->prefixes[0], route->path);
        }
    }
    text_add(&message, " and GET /v1/models, each with or without /v1");
    for (const struct dialect *const *each = dialects; *each; each++) {
        if ((*each)->routes_help) {
            text_printf(&message, ", and %s", (*each)->routes_help);
        }
    }
    JSON_EACH (pattern, config->paths) {
        text_printf(&message, "; %s", pattern->valuestring);
    }
    text_add(&message, ". server.paths adds others.");
    intake_refuse(exchange, call, 404, message.data);
    text_free(&message);
    return false;
}

static bool allows_origin(const struct server_config *config,
                          const struct http_exchange *exchange) {
    const char *origin = config->allow_origin ? http_request_header(exchange, "Origin") : NULL;
    return origin &&
           (strcmp(config->allow_origin, "*") == 0 || strcmp(config->allow_origin, origin) == 0);
}

void intake_allow_origin(const struct server_config *config, struct http_exchange *exchange) {
    if (allows_origin(config, exchange)) {
        headers_add(&exchange->headers, "Access-Control-Allow-Origin", config->allow_origin);
        headers_add(&exchange->headers, "Access-Control-Expose-Headers", "*");
    }
}

/* A browser's preflight, or a tool that fetches its argument. Neither counts as a call. */
static bool answer_aside(const struct server_config *config, struct http_exchange *exchange) {
    if (allows_origin(config, exchange) && strcmp(exchange->method, "OPTIONS") == 0) {
        exchange->status = 200;
        headers_add(&exchange->headers, "Access-Control-Allow-Methods", "*");
        headers_add(&exchange->headers, "Access-Control-Allow-Headers", "*, Authorization");
    } else if (starts_with(exchange->path, MADE_UP_PATH)) {
        answer_json(exchange, 200);
        text_add(&exchange->body, PLAIN_REPLY);
    }
    return exchange->status;
}

static bool read_filler_tokens(const struct http_exchange *exchange, int64_t *tokens,
                               struct error *error) {
    const char *asked = http_request_header(exchange, OUTPUT_TOKENS_HEADER);
    if (!asked) {
        return true;
    }
    char *end;
    *tokens = strtol(asked, &end, 10);
    return (end != asked && !*end && *tokens >= 0 && *tokens <= MOST_REPLY_TOKENS) ||
           fail(error, OUTPUT_TOKENS_HEADER ": must be a whole number up to 100000");
}

static bool read_call(struct composer *composer, struct http_exchange *exchange,
                      const struct api_route *route, const cJSON *body, struct api_call *call) {
    struct error error;
    bool valid = api_read(body, call) || fail(&error, "%s: %s", call->bad_param, call->problem);
    if (valid && route->api->piece->template) {
        composer->prompt = json_get(body, route->api->prompt_keys[0]);
        valid = read_filler_tokens(exchange, &composer->filler_tokens, &error) &&
                compose_reply(composer, call, &error);
    }
    free(call->wishes.tools);
    call->wishes = (struct api_wishes){0}; /* they point into the body */
    if (route->streaming != STREAMS_IF_BODY_ASKS) {
        call->request.stream = valid && route->streaming == STREAMS_ALWAYS;
    }
    return valid || intake_refuse(exchange, call, 400, error.message);
}

static bool is_known(const struct destination *found) {
    return found->route || starts_with(found->rest, "/models/") ||
           strcmp(found->rest, "/models") == 0;
}

/* A gateway's base URL can have any prefix, so drop a step at a time until the path is known. */
static struct destination route_tail(const struct server_config *config, const char *path,
                                     struct destination whole, char *model) {
    struct destination found = whole;
    while (!is_known(&found) && *path && (path = strchr(path + 1, '/'))) {
        *model = '\0';
        found = routing_find(path, config->dialect, model);
    }
    return is_known(&found) ? found : whole;
}

bool intake_read(struct composer composer, struct http_exchange *exchange, struct api_call *call) {
    const struct server_config *config = composer.config;
    if (answer_aside(config, exchange)) {
        return false;
    }
    struct destination found = routing_find(exchange->path, config->dialect, call->model);
    if (!found.route && is_plain_path(config, exchange->path)) {
        call->api = &plain_api;
        call->prompt_hash =
            hash_bytes(0, exchange->request_body.data, exchange->request_body.length);
        call->request.dialect = dialects[0];
        return has_whole_body(exchange, call);
    }
    found = route_tail(config, exchange->path, found, call->model);
    call->request.dialect = found.dialect;
    if (!found.route) {
        call->request.dialect = dialect_by_headers(exchange, found.dialect);
        return !answer_model_list(config, exchange, found.rest, &call->request.dialect->models) &&
               refuse_path(config, exchange, call);
    }
    if (strcmp(exchange->method, "POST") != 0) {
        headers_add(&exchange->headers, "Allow", "POST");
        return intake_refuse(exchange, call, 405, "This path takes POST.");
    }
    cJSON *body = NULL;
    call->api = found.route->api;
    composer.filler_tokens = config->reply_tokens;
    bool valid = has_whole_body(exchange, call) && read_body(exchange, call, &body) &&
                 read_call(&composer, exchange, found.route, body, call);
    cJSON_Delete(body);
    if (valid && call->api->is_free) {
        answer_json(exchange, 200);
        api_write_reply(call, &exchange->body);
        call->api = NULL;
        return false;
    }
    return valid;
}
