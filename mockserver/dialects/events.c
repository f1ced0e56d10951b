/* Reading a stream, and the framing that most dialects have. */
#include "mockserver/dialects/dialect.h"

static void read_as(const struct api *api, const cJSON *event, const char *data,
                    struct event_reader *reader) {
    struct event_meaning meaning = api->read_event(event, data);
    reader->text_events += meaning.has_text;
    reader->finished |= meaning.finishes;
    reader->failed |= meaning.fails;
    reader->api = meaning.has_text ? api : reader->api;
}

void event_reader_take(struct event_reader *reader, const char *data) {
    cJSON *event = cJSON_Parse(data);
    if (reader->api) {
        read_as(reader->api, event, data, reader);
    }
    for (const struct dialect *const *dialect = dialects; !reader->api && *dialect; dialect++) {
        for (const struct api_route *route = (*dialect)->routes; !reader->api && route->path;
             route++) {
            if (route->api->read_event) {
                read_as(route->api, event, data, reader);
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

static void write_lines(const struct reply_writer *writer, const char *template) {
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
