#include "mockserver/dialects/events.h"

#include "mockserver/dialects/dialect.h"

struct text *event_begin(struct event_writer *writer, const char *name) {
    writer->start = writer->out->length;
    writer->framing->begin(name, writer->out);
    return writer->out;
}

void event_end(struct event_writer *writer, const char *rest) {
    text_add(writer->out, rest);
    writer->framing->end(writer->start, writer->out);
    writer->count++;
}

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
