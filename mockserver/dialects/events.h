/* A stream is a series of events, each a JSON text with or without a name. An API says what is in
 * them, and the dialect's framing says how they lie on the wire. */
#pragma once

#include "common/text.h"
#include "include/retrylab.h"

struct api;
struct event_reader;

struct framing {
    const char *content_type;

    /* An event's data is added to `out` between these two. `start` is the length that `out` had
     * before `begin`, for a framing that goes back to fill in a size. `name` may be NULL. */
    void (*begin)(const char *name, struct text *out);
    void (*end)(size_t start, struct text *out);

    /* Takes bytes as they come, and gives each whole event to event_reader_take. */
    void (*feed)(struct event_reader *reader, const char *bytes, size_t count);
};

extern const struct framing server_sent_events;

struct event_writer {
    const struct framing *framing;
    struct text *out;
    size_t start;  /* of the event being written */
    int64_t count; /* of events ended */
};

/* Returns the text to add the event's data to. `rest` ends that data, as closing brackets do. */
struct text *event_begin(struct event_writer *writer, const char *name);
void event_end(struct event_writer *writer, const char *rest);

/* A client's side. Start from zeros, and free `pending` at the end. */
struct event_reader {
    const struct api *api; /* while NULL, each is tried, until one finds text */
    struct text pending;   /* the framing's: what has come of the next event */
    int64_t text_events;
    bool finished;
    bool failed;
};

void event_reader_take(struct event_reader *reader, const char *data);
enum retrylab_ending event_reader_ending(const struct event_reader *reader);
