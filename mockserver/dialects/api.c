#include "mockserver/dialects/api.h"

#include "common/hot_path.h"
#include "common/memory.h"
#include "mockserver/dialects/dialect.h"
#include "mockserver/dialects/tokens.h"

#include <gnutls/gnutls.h>
#include <math.h>

const cJSON *json_first_with(const cJSON *list, const char *key) {
    const cJSON *item = list ? list->child : NULL;
    while (item && !json_get(item, key)) {
        item = item->next;
    }
    return json_get(item, key);
}

void api_add_tool(struct api_call *call, const char *name, const cJSON *schema) {
    struct api_wishes *wishes = &call->wishes;
    wishes->has_other_tools |= !name;
    if (name) {
        wishes->tools = grow_array(wishes->tools, &wishes->tool_capacity, wishes->tool_count + 1,
                                   sizeof *wishes->tools);
        wishes->tools[wishes->tool_count++] = (struct api_tool){name, schema};
    }
}

bool api_refuse(struct api_call *call, const char *param, const char *problem) {
    call->bad_param = param;
    call->problem = problem;
    return false;
}

bool api_read_count(const cJSON *object, const char *key, int64_t most, int64_t *count,
                    struct api_call *call) {
    const cJSON *item = json_get(object, key);
    if (!item || cJSON_IsNull(item)) {
        return true;
    }
    double value = cJSON_GetNumberValue(item);
    if (!(value >= 1 && value <= (double)most) || value != floor(value)) {
        return api_refuse(call, key, "must be a positive whole number within the model's range");
    }
    *count = (int64_t)value;
    return true;
}

bool api_read_max_tokens(const cJSON *object, const char *key, struct api_call *call) {
    return api_read_count(object, key, MOST_TOKENS, &call->request.max_tokens, call);
}

bool api_read_messages(const cJSON *body, struct api_call *call) {
    const cJSON *messages = json_get(body, "messages");
    if (!cJSON_IsArray(messages) || !messages->child) {
        return api_refuse(call, "messages", "must be a list with at least one message");
    }
    return api_read_max_tokens(body, "max_tokens", call);
}

void api_write_messages(const struct request *request, const char *prompt, struct text *out) {
    put_string(out, "{\"model\":", request->model);
    put_string(out, ",", dialect_client_api(request->dialect)->max_tokens_key);
    put_integer(out, ":", larger(1, request->max_tokens));
    text_add(out, request->stream ? ",\"stream\":true" : "");
    put_string(out, ",\"messages\":[{\"role\":\"user\",\"content\":", prompt);
    text_add(out, "}]}");
}

bool api_read(const cJSON *body, struct api_call *call) {
    const struct api *api = call->api;
    if (!call->model[0]) {
        const cJSON *named = json_get(body, "model");
        bool takes_default = api->default_model && (!named || cJSON_IsNull(named));
        const char *model = takes_default ? api->default_model : json_string(body, "model", "");
        size_t length = strlen(model);
        if (length == 0 || length > LONGEST_MODEL) {
            return api_refuse(call, "model", "is required, as a string of up to 200 bytes");
        }
        memcpy(call->model, model, length + 1);
    }
    const cJSON *prompt = json_get(body, api->prompt_keys[0]);
    if ((!prompt || cJSON_IsNull(prompt)) && !api->prompt_is_optional) {
        return api_refuse(call, api->prompt_keys[0], "is required");
    }
    const cJSON *stream = json_get(body, "stream");
    if (stream && !cJSON_IsBool(stream) && !cJSON_IsNull(stream)) {
        return api_refuse(call, "stream", "must be true or false");
    }
    call->request.model = call->model;
    call->request.stream = cJSON_IsTrue(stream);
    call->request.input_tokens = tokens_in_prompt(body, api->prompt_keys);
    return api->read(body, call);
}

/* Writing. */

void put_integer(struct text *out, const char *before, int64_t value) {
    text_add(out, before);
    text_add_integer(out, value);
}

void put_string(struct text *out, const char *before, const char *value) {
    text_add(out, before);
    if (value) {
        text_add_json(out, value);
    } else {
        text_add(out, "null");
    }
}

void put_base64(struct text *out, const char *before, const void *bytes, size_t count) {
    gnutls_datum_t digits = {0};
    gnutls_base64_encode2(&(gnutls_datum_t){(unsigned char *)bytes, (unsigned)count}, &digits);
    put_string(out, before, (const char *)digits.data);
    gnutls_free(digits.data);
}

static bool is_named(const char *name, size_t length, const char *word) {
    return length == strlen(word) && memcmp(name, word, strlen(word)) == 0;
}

static void write_value(const struct reply_writer *writer, const char *name, size_t length) {
    const struct api_call *call = writer->call;
    const struct request *request = &call->request;
    const struct api_reply *reply = &call->reply;
    struct text *out = writer->out;
    if (is_named(name, length, "id")) {
        text_add_integer(out, (int64_t)request->job + 1);
    } else if (is_named(name, length, "created")) {
        text_add_integer(out, call->created_unix_s);
    } else if (is_named(name, length, "input")) {
        text_add_integer(out, request->input_tokens);
    } else if (is_named(name, length, "output")) {
        text_add_integer(out, request->output_tokens);
    } else if (is_named(name, length, "total")) {
        text_add_integer(out, request->input_tokens + request->output_tokens);
    } else if (is_named(name, length, "model")) {
        put_string(out, "", request->model);
    } else if (is_named(name, length, "tool")) {
        text_add_json(out, reply->tool);
    } else if (is_named(name, length, "text")) {
        tokens_write(reply->text, 0, reply->tokens, out);
    } else if (is_named(name, length, "arguments")) {
        text_add(out, reply->truncated ? "{}" : reply->text);
    } else if (is_named(name, length, "stop")) {
        text_add(out, reply->truncated ? call->api->truncated_reason
                                       : call->api->stop_reasons[reply->kind]);
    } else if (is_named(name, length, "index")) {
        text_add_integer(out, writer->index);
    } else if (is_named(name, length, "event")) {
        text_add_json(out, writer->event);
    } else if (is_named(name, length, "sequence")) {
        text_add_integer(out, writer->sequence);
    } else if (is_named(name, length, "piece")) {
        tokens_write(reply->text, writer->token, 1, out);
    } else if (is_named(name, length, "reply")) {
        api_write_reply(call, out);
    } else {
        call->api->write_own(writer);
    }
}

HOT void template_write(const struct reply_writer *writer, const char *template) {
    const char *at = template;
    for (const char *mark; (mark = strchr(at, '$'));) {
        text_add_bytes(writer->out, at, (size_t)(mark - at));
        size_t length = 0;
        while (mark[1 + length] >= 'a' && mark[1 + length] <= 'z') {
            length++;
        }
        write_value(writer, mark + 1, length);
        at = mark + 1 + length;
    }
    text_add(writer->out, at);
}

void rows_write(struct reply_writer *writer, const struct reply_row *rows) {
    const struct api_call *call = writer->call;
    const bool holds[] = {
        [ALWAYS] = true,
        [IF_TEXT] = call->reply.kind == REPLY_TEXT,
        [IF_TOOL_CALL] = call->reply.kind == REPLY_TOOL_CALL,
        [IF_REFUSAL] = call->reply.kind == REPLY_REFUSAL,
        [IF_WORDS] = call->reply.kind != REPLY_TOOL_CALL,
        [IF_WHOLE] = !call->reply.truncated,
        [IF_TRUNCATED] = call->reply.truncated,
        [IF_USAGE_ASKED] = call->include_usage,
    };
    for (const struct reply_row *row = rows; row->template; row++) {
        int64_t copies = holds[row->when] ? 1 + row->repeats * call->more_copies : 0;
        writer->event = row->event;
        for (writer->index = 0; writer->index < copies; writer->index++, writer->sequence++) {
            if (writer->framing) {
                writer->framing->write(writer, row->template);
            } else {
                text_add(writer->out, writer->index ? "," : "");
                template_write(writer, row->template);
            }
        }
    }
}

APART void api_write_reply(const struct api_call *call, struct text *out) {
    rows_write(&(struct reply_writer){call, out}, call->api->reply);
}

/* Streams. */

void event_reader_take(struct event_reader *reader, const char *data) {
    cJSON *event = cJSON_Parse(data);
    event = event ? event : cJSON_CreateRaw(data);
    if (reader->api) {
        reader->api->read_event(event, reader);
    }
    for (const struct dialect *const *dialect = dialects; !reader->api && *dialect; dialect++) {
        for (const struct api_route *route = (*dialect)->routes; !reader->api && route->path;
             route++) {
            if (route->api->read_event) {
                route->api->read_event(event, reader);
                reader->api = reader->text_events ? route->api : NULL;
            }
        }
    }
    cJSON_Delete(event);
}

enum retrylab_ending event_reader_ending(const struct event_reader *reader) {
    if (reader->failed) {
        return RETRYLAB_STREAM_ERROR;
    }
    return reader->finished ? RETRYLAB_COMPLETE : RETRYLAB_STREAM_CUT;
}

/* Server-sent events (the HTML standard, section 9.2), with each event's data on one line. */

/* Bounds what a server can make a client hold. The rest of a longer line is dropped. */
#define LONGEST_LINE ((size_t)1 << 20)

static HOT void write_lines(const struct reply_writer *writer, const char *template) {
    if (writer->event) {
        text_add(writer->out, "event: ");
        text_add(writer->out, writer->event);
        text_add(writer->out, "\n");
    }
    text_add(writer->out, "data: ");
    template_write(writer, template);
    text_add(writer->out, "\n\n");
}

static void feed_lines(struct event_reader *reader, const char *bytes, size_t count) {
    struct text *line = &reader->pending;
    for (const char *last = bytes + count; bytes < last;) {
        const char *newline = memchr(bytes, '\n', (size_t)(last - bytes));
        if (line->length < LONGEST_LINE) {
            text_add_bytes(line, bytes, (size_t)((newline ? newline : last) - bytes));
        }
        if (!newline) {
            return;
        }
        if (starts_with(line->data, "data:")) {
            const char *data = line->data + strlen("data:");
            event_reader_take(reader, data + strspn(data, " "));
        }
        text_clear(line);
        bytes = newline + 1;
    }
}

const struct framing server_sent_events = {"text/event-stream", write_lines, feed_lines};
