#include "mockserver/api/body.h"

#include "common/json_arena.h"
#include "common/random.h"

#include <strings.h>
#include <zlib.h>

static const struct body_refusal too_large = {
    413, "The body is over the limit of 32 MiB or a million JSON values."};

struct body_refusal body_check_size(const struct http_exchange *exchange) {
    if (exchange->body_state == BODY_NO_ROOM) {
        return (struct body_refusal){
            503, "retrylab has no room: too many large exchanges are unfinished."};
    }
    return exchange->body_state == BODY_TOO_LARGE ? too_large : (struct body_refusal){0};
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

static struct body_refusal unpack(const char *encoding, const struct text *packed,
                                  struct text *out) {
    if (strcasecmp(encoding, "gzip") != 0) {
        return (struct body_refusal){415, "Content-Encoding: must be gzip, if any."};
    }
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
        return too_large;
    }
    return (struct body_refusal){state == Z_STREAM_END ? 0 : 400, "The body is not valid gzip."};
}

static struct body_refusal parse(struct text *body, cJSON **json, uint64_t *hash) {
    if (has_too_many_values(body)) {
        return too_large;
    }
    *hash = hash_bytes(0, body->data, body->length);
    text_add(body, "");
    /* A prompt may hold any character, but cJSON would end the string at this one. */
    for (char *nul = body->data; (nul = strstr(nul, "\\u0000"));) {
        nul[strlen("\\u000")] = '1';
    }
    struct error unshown; /* it would quote the prompt */
    *json = json_parse_briefly(body->data, body->length, &unshown);
    return (struct body_refusal){cJSON_IsObject(*json) ? 0 : 400,
                                 "The body is not a valid JSON object."};
}

struct body_refusal body_parse(struct http_exchange *exchange, cJSON **json, uint64_t *hash) {
    struct body_refusal refusal = body_check_size(exchange);
    const char *encoding = http_request_header(exchange, "Content-Encoding");
    bool is_packed = encoding && strcasecmp(encoding, "identity") != 0;
    struct text unpacked = {0};
    if (!refusal.status && is_packed) {
        refusal = unpack(encoding, &exchange->request_body, &unpacked);
    }
    if (!refusal.status) {
        refusal = parse(is_packed ? &unpacked : &exchange->request_body, json, hash);
    }
    text_free(&unpacked);
    return refusal;
}
